PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# These kill and restart processes, run the bundled studies, edit studies between runs, and replay
# earlier releases.
SLOW := tests/workers tests/studies tests/trust tests/promises

.PHONY: setup demo test test-slow test-wine test-gpu lint

setup: $(VENV)/installed

$(VENV)/installed-for-demo: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[pocl]'
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[pocl,cuda,dev]'
	touch $@ $(VENV)/installed-for-demo

demo: $(VENV)/installed-for-demo
	$(BIN)/autotune run reduction

test: setup
	$(BIN)/pytest -q -n 2 $(addprefix --ignore=,$(SLOW))

test-slow: setup
	$(BIN)/pytest -q -n 2 $(SLOW)

test-gpu: setup
	$(BIN)/pytest -q -rs -m gpu

test-wine: setup
	PYTHON=$(BIN)/python tests/windows/wine.sh

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
