PYTHON ?= python3
BIN := .venv/bin
APPS := config cmdmemory knowledge nudges
APP ?= $(APPS)
QUICK := not client and not browser and not gettext and not install and not model and not postgres

# PostgreSQL will not run as root, so root's tools go where another user can read them.
export FAMILIAR_TEST_TOOLS ?= $(if $(filter 0,$(shell id -u)),/opt/familiar-test-tools,$(CURDIR)/.tools)
# Another project's settings must not reach the tools.
unexport PYTHONPATH DJANGO_SETTINGS_MODULE

.PHONY: run test test-all lint bench messages requirements tools

run: .venv/.run
	@$(BIN)/familiar serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -n 2 -m "$(QUICK)"

test-all: tools
	$(BIN)/pytest -q -n 2
	$(BIN)/pytest -q -n 2 --postgres -m "not install"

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

requirements: .venv/.dev
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" -o requirements.txt

.venv/.run: pyproject.toml requirements.txt manage.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Familiar needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.txt -e .
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install -q -r requirements.txt
	@touch $@
