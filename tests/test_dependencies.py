"""constraints.txt and pyproject.toml agree."""

import re
import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = (ROOT / "constraints.txt").read_text().splitlines()[1:]


def test_the_constraints_hold_only_names_and_versions():
    assert [pin for pin in PINS if not re.fullmatch(r"[\w.-]+==[\w.]+", pin)] == []


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    pinned = {canonicalize_name(name): version for name, version in (p.split("==") for p in PINS)}
    declared = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for requirement in map(Requirement, declared):
        if requirement.name != PROJECT["name"]:
            assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_every_dependency_of_the_product_has_a_lower_bound():
    assert [text for text in PROJECT["dependencies"] if ">=" not in text] == []
