# make scene [ARGS="seed=7"]   make test   make test-all   make lint   make docs
# PHYSX=0 leaves PhysX out of a new .venv.
PYTHON ?= python3
PHYSX ?= 1
ARGS ?= family=kitchen seed=2611
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: scene test test-ci test-all lint docs constraints

scene: .venv/.core-$(PHYSX)
	$(BIN)/python run.py $(ARGS)

# The tests start many processes, and already use every core. docs/development.md explains the three tiers.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

test: .venv/.dev
	$(PYTEST) -m 'not ci and not slow'

test-ci: .venv/.dev
	$(PYTEST) -m 'ci and not slow'

test-all: .venv/.dev
	$(PYTEST)

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

constraints: .venv/.dev
	head -n 1 constraints.txt > .venv/constraints.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml >> .venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"refscene needs Python 3.11 or newer. Try: make scene PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.core-$(PHYSX): pyproject.toml constraints.txt | $(BIN)/pip
	@if [ "$(PHYSX)" != 0 ] && $(PIP) --quiet --dry-run --no-deps --only-binary :all: ovphysx 2>/dev/null; then \
		echo "Installing refscene with PhysX (1 GB, NVIDIA's licence; PHYSX=0 leaves it out)."; \
		$(PIP) --quiet --editable '.[physx]'; \
	else \
		echo "Installing refscene without PhysX: scenes will be checked on MuJoCo."; \
		$(PIP) --quiet --editable .; \
	fi
	@touch $@

.venv/.dev: .venv/.core-$(PHYSX)
	$(PIP) --quiet --editable '.[dev]'
	@touch $@
