PYTHON ?= python3
BIN := .venv/bin
C_FILES := $(wildcard oddl/learning/kernels/c/*.[ch] benchmarks/*.c)

.PHONY: quick test test-gpu lint install

quick: install  ## Every table and figure at small scale, with no download
	$(BIN)/python -m snakemake all --cores all --configfile config/quick.yaml
	@echo "Open results/quick/report.html"

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup

test-gpu:  ## With the Python at hand: it needs PyTorch, pydantic, SciPy and pytest
	$(PYTHON) -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "PyTorch sees no GPU")'
	$(PYTHON) -m pytest tests/devices/test_gpu.py

lint: install
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/python oddl/learning/kernels/build.py --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m snakefmt --check Snakefile workflow

install: .venv/installed
	-$(BIN)/python oddl/learning/kernels/build.py

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "oddl needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
