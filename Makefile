# Every target sets up what it needs, in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable

.PHONY: demo test lint docs plugin

demo: $(VENV)/.has-geoleaf
	$(BIN)/geoleaf demo --overwrite

test: $(VENV)/.has-tools
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/.has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy qgis_plugin/geoleaf_qgis qgis_plugin/build.py
	$(BIN)/lint-imports
	npm ci --no-audit --no-fund --silent
	npm run --silent lint

docs: $(VENV)/.has-tools
	$(BIN)/python -m docs.tools.generate
	$(BIN)/zensical build --clean --strict

plugin:
	$(PYTHON) qgis_plugin/build.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-geoleaf: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.has-tools: pyproject.toml | $(BIN)/python
	$(INSTALL) ".[test,lint,docs]"
	touch $@ $(VENV)/.has-geoleaf
