from dataclasses import asdict

import numpy as np
import pytest

from ehnet.errors import InputError
from pipeline.simulation.trial import exact_heads
from pipeline.storage.views import ViewStore
from tests.support import scenes
from tests.support.watching import Watch

NAME = "../Tür 1"


@pytest.fixture
def stored(tmp_path):
    """A learned view, and the file that holds it."""
    watch = Watch(lambda _: exact_heads(scenes.painter().heads(scenes.crowd(50))))
    watch.play(lambda time: scenes.picture(50, time), 2)
    store = ViewStore(tmp_path)
    store.save(NAME, watch.analyzer.health.known_view)
    store.stop(None)
    (path,) = (tmp_path / "views").iterdir()
    return watch.analyzer.health.known_view, path


def reopened(folder):
    store = ViewStore(folder)
    store.stop(None)
    return store


def test_a_view_comes_back_whole_and_only_for_its_camera(stored, tmp_path):
    view, _ = stored
    assert view.people.sum() == pytest.approx(50)
    np.testing.assert_equal(asdict(reopened(tmp_path).get(NAME)), asdict(view))
    assert reopened(tmp_path).get("hall") is None


def test_the_stored_format_is_the_one_that_its_version_names(stored):
    with np.load(stored[1]) as arrays:
        assert arrays["format"] == 2
        assert {name: array.shape for name, array in arrays.items() if array.ndim} == {
            "outline": (3, 4, 100),
            **dict.fromkeys(("offset", "fit_size"), (2,)),
            **dict.fromkeys(("scales", "fixtures"), (0,)),
            "edges": (12, 16, 100),
            **dict.fromkeys(("brightness", "unseen_s", "people", "most_people"), (12, 16)),
            **dict.fromkeys(("after_collapse", "steepest"), (12, 16)),
        }
        scalars = {name for name, array in arrays.items() if not array.ndim}
        assert scalars == {"format", "pixels", "focus", "is_moved", "light", "turn", "stretch"}


def test_a_view_of_format_1_opens_whole_and_with_no_fit(stored, tmp_path):
    view, path = stored
    later = ("fit_size", "turn", "stretch", "scales", "fixtures")
    np.savez(path, format=1, **{k: v for k, v in asdict(view).items() if k not in later})
    np.testing.assert_equal(asdict(reopened(tmp_path).get(NAME)), asdict(view))


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_damaged_view_is_learned_anew(stored, tmp_path, kept):
    content = stored[1].read_bytes()
    stored[1].write_bytes(content[: int(kept * len(content))])
    assert reopened(tmp_path).get(NAME) is None


def test_a_newer_format_is_refused(stored, tmp_path):
    np.savez(stored[1], format=3)
    with pytest.raises(InputError, match="has format 3, which needs a newer crowdwatch"):
        ViewStore(tmp_path)
