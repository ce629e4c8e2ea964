PYTHON ?= python3
BIN := .venv/bin
CONDA := .venv/conda

.PHONY: up test test-conda lint reference bench clean

up: .venv/installed  ## Run the examples until Ctrl-C, and print a link to the web page
	$(BIN)/flowrun up workflows/ --web

test: .venv/installed
	$(BIN)/python -m compileall -q runner
	$(BIN)/pytest -q -n 4

test-conda: $(CONDA)/installed  ## Run the tests that start processes on conda-forge's newest Python
	$(CONDA)/bin/python -m compileall -q runner
	$(CONDA)/bin/python -m pytest -q -n 4 tests/end_to_end tests/execution tests/operations tests/scheduler tests/conditions

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: .venv/installed  ## Write docs/reference.md from the schemas
	$(BIN)/python docs/make_reference.py

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	benchmarks/install-peers.sh
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv dist benchmarks/.peers

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(CONDA)/installed: pyproject.toml
	@command -v micromamba >/dev/null || { echo "make test-conda needs micromamba on PATH" >&2; exit 1; }
	rm -rf $(CONDA)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(CONDA) --override-channels --channel conda-forge python pip
	$(CONDA)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[cluster]' \
		hatchling pytest pytest-timeout pytest-xdist
	touch $@
