#!/usr/bin/env bash
# Installs crowdwatch in a clean environment outside the checkout, and runs the demo from there.
# `tools/check_install.sh` builds a wheel for that; `tools/check_install.sh git` takes the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"

"${PYTHON:-python3}" -m venv venv
if [ "${1:-}" = git ]; then
    package="git+file://$checkout"
else
    # From a copy, since setuptools would pack whatever an earlier build left behind.
    mkdir source && cp -r "$checkout"/{ehnet,pipeline,pyproject.toml,README.md,LICENSE,NOTICE} source
    venv/bin/pip wheel --quiet --no-deps ./source
    package=$(echo crowdwatch-*.whl)
fi
venv/bin/pip install --quiet --no-compile "$package"

venv/bin/crowdwatch init
venv/bin/crowdwatch check cameras.yaml
venv/bin/python - <<'PYTHON'
import json, re, subprocess, time
from importlib.util import find_spec
from urllib.request import ProxyHandler, build_opener

assert not find_spec("ray")
demo = subprocess.Popen(["venv/bin/crowdwatch", "demo", "--duration", "6"], stderr=-1, text=True)
address = next(found[1] for line in demo.stderr if (found := re.search(r"is at (http\S+)", line)))
get = lambda path: build_opener(ProxyHandler({})).open(address + path).read()
assert b"main.js" in get("") and b"wallPage" in get("static/main.js")
while not any(camera["count"] for camera in json.loads(get("api/cameras"))):
    time.sleep(0.2)
print(demo.communicate()[1])
assert demo.returncode == 0
PYTHON
test -s out/demo.mp4
echo "the installed package runs the demo"
