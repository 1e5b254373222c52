PYTHON ?= python3
BIN := .venv/bin
# Through the environment and unexpanded, so that neither make nor the shell reads a password.
override SOURCE := $(value SOURCE)
export SOURCE

.PHONY: setup demo test lint

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	@if [ -n "$$SOURCE" ]; then $(BIN)/crowdwatch run "$$SOURCE"; else $(BIN)/crowdwatch demo; fi

# The tests mostly wait for servers, so several share a core well.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
