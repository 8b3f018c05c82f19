PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark calibrate clean

demo: .venv/installed
	$(BIN)/bfmix run specs/four_models.yaml

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# Pass options with ARGS, as in: make calibrate ARGS="--designs 24"
benchmark: .venv/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

calibrate: .venv/installed
	$(BIN)/python -m benchmarks.calibration $(ARGS)

clean:
	rm -rf .venv dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bfmix needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
