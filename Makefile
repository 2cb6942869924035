PYTHON ?= python3
BIN := .venv/bin
# Checks import the settings, which must not touch the user's own installation.
CHECK := ARTIFACTIZE_STATE_DIR=.venv/check-state
# One more than the cores, since many tests wait for a server.
PYTEST = $(BIN)/pytest --numprocesses=$(shell expr $$(getconf _NPROCESSORS_ONLN) + 1) --dist=worksteal

.PHONY: run test test-slow lint test-package test-toolchains bench lock

run: .venv/run.installed  ## The demo. Pass options with ARGS="--port 9000"
	@$(BIN)/artifactize demo $(ARGS)

test: .venv/dev.installed  ## Every test but the slowest, and those that install packages
	$(PYTEST) $(ARGS)

test-slow: .venv/dev.installed  ## End to end, in a browser, through crashes, and schemathesis
	$(PYTEST) -m slow $(ARGS)

lint: .venv/dev.installed  ## Style, types, layers, migrations and deployment checks
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(CHECK) $(BIN)/mypy
	$(BIN)/lint-imports
	$(CHECK) $(BIN)/python manage.py makemigrations --check --dry-run
	$(CHECK) ARTIFACTIZE_PUBLIC_URL=https://review.example.com \
		$(BIN)/python manage.py check --deploy --fail-level WARNING

test-package: .venv/dev.installed  ## Install the wheel, and the last commit, into new environments
	$(BIN)/pytest --numprocesses=2 -m packaging tests/packaging $(ARGS)

test-toolchains: .venv/dev.installed  ## The recipes in docs/recipes.md. Needs npm and cargo
	$(BIN)/pytest -m toolchains tests/toolchains $(ARGS)

bench: .venv/dev.installed .venv/peers.installed  ## See docs/performance.md
	$(BIN)/python -m tests.benchmarks $(ARGS)

lock:  ## Pin the dependencies anew. Needs uv
	$(LOCK) --group build pyproject.toml -o requirements/run.txt
	$(LOCK) --group dev --all-extras pyproject.toml -c requirements/run.txt -o requirements/dev.txt
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.venv/run.installed: requirements/run.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements/run.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@

# Without npm, or with a Node that one of them refuses, the benchmark says what it left out.
.venv/peers.installed: requirements/peers.txt
	-npm install --prefix .venv/peers --ignore-scripts --no-audit --no-fund --loglevel=error \
		$$(cat $<) && touch $@

.venv/dev.installed: .venv/run.installed requirements/dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements/dev.txt
	@touch $@
