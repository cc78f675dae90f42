# The first of these that is new enough.
PYTHON ?= $(shell for name in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin

.PHONY: run test test-slow test-all lint bench gpu-check gpu-compiler comet

run: .venv/installed
	$(BIN)/python -m jaxdocmt.main --config=configs/doc2doc.py

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2

test-slow: .venv/installed-peers gpu-compiler comet
	$(BIN)/python -m pytest -m slow -n 2

test-all: .venv/installed-peers gpu-compiler comet
	$(BIN)/python -m pytest -m '' -n 2

bench: .venv/installed-peers
	$(BIN)/python -m benchmarks

gpu-check: .venv/installed-cuda
	$(BIN)/python -m benchmarks.gpu

gpu-compiler: .venv/installed-gpu-compiler

comet: .venv/installed-comet

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck launch/*.sh

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "jaxdocmt needs Python 3.11 or later. Name one: make PYTHON=..." >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/installed: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-peers: benchmarks/versions.txt .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[bench,smt]' --constraint benchmarks/versions.txt
	touch $@

.venv/installed-cuda: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[cuda]'
	touch $@ .venv/installed

# COMET needs NumPy 1 and JAX needs NumPy 2, so the tests of COMET get an environment of their own.
.venv/installed-comet: benchmarks/versions.txt | $(BIN)/pip
	$(BIN)/python -m venv .venv/comet
	.venv/comet/bin/pip install --quiet --no-compile 'setuptools<81' $$(grep -E '^(torch|unbabel-comet)=' $<)
	touch $@

# XLA's compiler for GPUs, at JAX's version and without the libraries that only running needs.
.venv/installed-gpu-compiler: .venv/installed $(wildcard .venv/lib/*/site-packages/jaxlib/version.py)
	version=$$($(BIN)/python -c 'import jaxlib.version as v; print(v.__version__)') && \
	$(BIN)/pip install --quiet --no-deps --upgrade --target=.venv/gpu-compiler \
		jax-cuda12-pjrt==$$version jax-cuda12-plugin==$$version nvidia-cuda-nvcc-cu12
	touch $@
