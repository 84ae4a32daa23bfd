PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test bench lint system-packages pins

demo: .venv/installed
	$(BIN)/evalfleet simulate --config examples/support/simulator.yaml -- \
		$(BIN)/evalfleet run examples/support/suite.yaml

test: system-packages lint
	$(BIN)/pytest -q -n 4 --dist worksteal

# About 80 minutes in all. `make bench BENCHMARKS=limits` runs one; docs/performance.md says what each needs.
BENCHMARKS ?= sweep limits fleet_cost sampling scale chaos coverage verdicts weeks
bench: system-packages .venv/installed-dev
	@for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py || exit; done

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

system-packages:
	@tests/install-system-packages

pins: .venv/installed-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed
