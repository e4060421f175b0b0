# Needs Python 3.11 or later. Everything is installed into .venv; Kubernetes goes to ~/.cache/karmada-py.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: help install demo test lint bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Install karmada-py and the development tools

demo: $(INSTALLED) ## Start a local fleet and run the examples on it; Ctrl-C stops it
	$(BIN)/karmada-py up --demo $(ARGS)

test: $(INSTALLED) ## Run the tests; ARGS="tests/fit -x" goes to pytest
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup $(ARGS)

lint: $(INSTALLED) ## Check formatting, style, types and import layers
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) ## Run the benchmarks; ARGS=--quick shortens them
	$(BIN)/python -m benchmarks $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found. Name one: make PYTHON=/path/to/python" >&2; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@
