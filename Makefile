PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test checks lint kernels installed chromium

demo: .venv/demo.installed
	$(BIN)/sojourn solve actor-example
	$(BIN)/sojourn train actor-example --agent actor
	$(BIN)/sojourn train four-rooms --agent oc-sqo
	$(BIN)/sojourn train four-rooms --agent oc-sqo --set estimate=visits --set search=sweep
	@echo "The figures are in runs/*/figures."

test:
	$(MAKE) -j3 checks installed

checks: lint kernels chromium
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# numba's cache misses an edit to a kernel that another file calls, so it is emptied. The commonest
# kernels are then compiled beside mypy, once and not by each of pytest's workers.
kernels: .venv/test.installed
	find src -name '*.nb[ic]' -delete
	$(BIN)/python tests/warm_up.py

installed:
	PYTHON=$(PYTHON) bash tests/installed.sh

# The report's tests need a browser.
chromium:
	@command -v chromium || command -v google-chrome || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium >/dev/null; } || \
		{ echo "Install Chromium, or put it on PATH."; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/test.installed: pyproject.toml constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile -c constraints-dev.txt -e '.[dev]'
	touch $@
