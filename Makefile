PYTHON ?= python3.11
MAMBA ?= micromamba
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL := $(PIP) install --quiet -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile
.DEFAULT_GOAL := help
.PHONY: help setup setup-dev demo paper test test-integration test-install lint format reference fairseq constraints

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "  %-18s%s\n", $$1, $$2}' Makefile

setup: .venv/.installed ## Create .venv, with .venv/bin/advqa in it

setup-dev: .venv/.installed-dev ## Add the extras, the test tools and the linters

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch .venv/.installed $@

demo: setup ## Harden the default model on the bundled sample, into a new folder under runs/
	$(BIN)/advqa harden --out runs/demo-$$(date +%Y%m%d-%H%M%S)

paper: setup-dev ## Run or resume the paper and the poster, at the size in paper/params.yaml
	cd paper && export PATH="$(CURDIR)/$(BIN):$$PATH" && python repro.py

test: setup-dev ## Run the unit tests
	$(PYTEST) -m 'not integration and not install'

test-integration: setup-dev ## Run the tests that start servers, clusters and launchers
	$(PYTEST) -m 'integration and not install'

test-install: setup-dev ## Check every documented install in a fresh environment (slow)
	$(BIN)/pytest -m install

lint: setup-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup-dev ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

reference: setup ## Write docs/commands.md from the code
	$(BIN)/python scripts/command_reference.py

fairseq: .venv-fairseq/.installed ## Create the conda-forge environment of the fairseq translator

.venv-fairseq/.installed: scripts/fairseq-environment.yml
	$(MAMBA) create --yes --quiet --prefix $(CURDIR)/.venv-fairseq --file $<
	@touch $@

constraints: setup-dev ## Pin the versions that are in .venv
	{ head -n 1 constraints.txt; $(PIP) freeze --exclude-editable | sed 's/+.*//'; } > constraints.new
	mv constraints.new constraints.txt
