# Needs only Python and make: uv, which builds the environment from uv.lock, is installed under .tools.

PYTHON ?= python3
PORT ?= 8000
UV := .tools/bin/uv
BIN := .venv/bin
# Without bytecode, each of the app's processes takes a second longer to start.
unexport PYTHONDONTWRITEBYTECODE
COMPILE := $(BIN)/python -m compileall -q vacancy apps

.PHONY: run test check bench environment

run: $(UV)
	$(UV) sync --quiet --compile-bytecode --frozen --inexact --no-dev
	$(COMPILE)
	$(BIN)/vacancy serve --demo --port $(PORT)

# Tests that need a program which this machine lacks are skipped, and listed. .ci/install fetches them all.
test: environment
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -r fEs $(ARGS)

check: environment
	$(UV) lock --check --offline
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	VACANCY_DATA_DIR=.tools/data $(BIN)/mypy

bench: environment
	$(BIN)/python -m benchmarks $(ARGS)

environment: $(UV)
	$(UV) sync --quiet --compile-bytecode --frozen --inexact --all-extras
	$(COMPILE)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv
