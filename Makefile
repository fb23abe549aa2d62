PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint benchmark docs

demo: .venv/.installed
	$(BIN)/toolsift demo $(ARGS)

test: .venv/.installed-dev
	@$(BIN)/python tests/chromium.py
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

quick: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "not slow and not browser" $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 0 ingest queries
	$(BIN)/lint-imports --no-cache

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.installed-dev
	$(BIN)/python tests/references.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installing copies sample_traces, so a change there installs again.
INSTALLED := pyproject.toml constraints.txt $(shell find sample_traces -type f -not -name '*.pyc')

.venv/.installed: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
