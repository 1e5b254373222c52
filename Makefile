PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Through the environment and unexpanded, so that neither make nor the shell reads a password.
override SOURCE := $(value SOURCE)
export SOURCE

.PHONY: setup demo test lint constraints

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins the newest libraries that pyproject.toml allows. PyTorch chooses its own CUDA libraries.
constraints:
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	echo '# The versions that are tested. `make constraints` writes this file.' >constraints.txt
	$(BIN)/pip freeze --exclude-editable | grep -Ev '^(nvidia-|cuda-|triton=)' \
		| sed 's/+.*//' >>constraints.txt

demo: setup
	@if [ -n "$$SOURCE" ]; then $(BIN)/crowdwatch run "$$SOURCE"; else $(BIN)/crowdwatch demo; fi

# The tests mostly wait for servers, so several share a core well.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
