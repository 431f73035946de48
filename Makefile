PYTHON ?= python3
BIN := .venv/bin
APPS := config cmdmemory knowledge nudges
APP ?= $(APPS)
ON_POSTGRES := both_engines or ((django_db or uses_db) and not real)

# PostgreSQL will not run as root, so root's tools go where another user can read them.
export FAMILIAR_TEST_TOOLS ?= $(if $(filter 0,$(shell id -u)),/opt/familiar-test-tools,$(CURDIR)/.tools)
# Another project's settings must not reach the tools.
unexport PYTHONPATH DJANGO_SETTINGS_MODULE

.PHONY: run test test-all lint bench messages reference requirements tools

run: .venv/.run
	@$(BIN)/familiar serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m quick

test-all: test tools
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not quick"
	$(BIN)/pytest -q -n 2 --dist worksteal --postgres -m "$(ON_POSTGRES)"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: .venv/.dev
	$(BIN)/python -m benchmarks.$(or $(NAME),hooks) $(ARGS)

tools: .venv/.dev
	.ci/install-tools

messages: .venv/.dev
	$(BIN)/python -m tests.support.messages $(APP)

reference: .venv/.dev
	$(BIN)/python -m tests.support.reference

requirements: .venv/.dev
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" -o requirements.txt

.venv/.run: pyproject.toml requirements.txt manage.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Familiar needs Python 3.11 or later.")'
	@echo "Making a Python environment in .venv ..."
	@$(PYTHON) -m venv .venv
	@echo "Installing Familiar and its libraries. The first time, this takes a minute or two ..."
	@$(BIN)/pip install -q -c requirements.txt -e .
	@echo "Installed."
	@touch $@

.venv/.dev: .venv/.run
	@echo "Installing the tools for testing ..."
	@$(BIN)/pip install -q -r requirements.txt
	@touch $@
