PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: figures test lint

figures: .venv/installed
	$(BIN)/snakemake --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
