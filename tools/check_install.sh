#!/usr/bin/env bash
# Installs crowdwatch in a new environment outside the checkout, and runs its main jobs from there.
# PYTHON names the interpreter, and mediamtx must be on the PATH.
#
#   tools/check_install.sh          a wheel of this checkout, with the newest libraries it allows
#   tools/check_install.sh lowest   the same wheel, with each library at its lower bound
#   tools/check_install.sh git      the last commit, by its git URL, with the newest libraries
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv venv
if [ "${1:-}" = git ]; then
    package="git+file://$checkout"
else
    # From a copy, since setuptools would pack whatever an earlier build left behind.
    mkdir source && cp -r "$checkout"/{ehnet,pipeline,pyproject.toml,README.md,LICENSE,NOTICE} source
    venv/bin/pip wheel --quiet --no-deps ./source
    package=$(echo crowdwatch-*.whl)
fi
touch pins.txt
if [ "${1:-}" = lowest ]; then
    sed -nE 's/^ +"([a-z0-9.-]+)(\[.*\])?>=([0-9.]+).*",$/\1==\3/p' source/pyproject.toml >pins.txt
    grep -q '^torch==' pins.txt
fi
venv/bin/pip install --quiet --no-compile --constraint pins.txt "$package"
venv/bin/python -I "$checkout/tools/installed_jobs.py"
