PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: figures test lint reproduce bench

figures: .venv/installed
	$(BIN)/snakemake --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: .venv/installed
	mkdir -p results/reproduction/config
	cp reference/config.yaml results/reproduction/config
	$(BIN)/snakemake denoise deconvolve --cores $(CORES) --directory results/reproduction
	$(BIN)/bgpipe compare reference results/reproduction/results

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
