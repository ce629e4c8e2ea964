PYTHON ?= python3
BIN := .venv/bin

.PHONY: up test lint reference bench clean

up: .venv/installed  ## Run the examples until Ctrl-C, and print a link to the web page
	$(BIN)/flowrun up workflows/ --web

test: .venv/installed
	$(BIN)/python -m compileall -q runner
	$(BIN)/pytest -q -n 4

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
