PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Many tests start Python again, which is quicker with its bytecode cached.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --quiet --dist worksteal

.PHONY: demo test test-fast lint install-test constraints

demo: .venv/has-local
	@$(BIN)/backtrail demo

# The third worker uses the time in which others wait for a server or the browser.
test: .venv/has-dev
	$(PYTEST) --numprocesses 3

# A file that is marked as a whole is not even imported, which for some takes seconds.
test-fast: .venv/has-dev
	$(PYTEST) --numprocesses 2 -m 'not (model or browser or cluster or slow)' \
		$(addprefix --ignore=,$(shell grep -rl --include='test_*.py' '^pytestmark' tests))

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SOURCE may also be git+file://$(CURDIR), and PYTHON another version.
install-test: .venv/has-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	$(PYTHON) -m venv "$$scratch/venv"; cd "$$scratch"; \
	venv/bin/pip install --quiet $(or $(SOURCE),backtrail-*.whl); \
	venv/bin/python -I "$(CURDIR)/tests/installed.py"

# Pins what is installed now. A local suffix such as +cpu would not install elsewhere.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude backtrail --exclude pip --exclude setuptools \
		| sed 's/+.*//' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Backtrail needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# On Linux, torch's usual build brings gigabytes of CUDA. Without an NVIDIA GPU, take a CPU build:
# one that pip has at hand, or else that of TORCH_INDEX.
.venv/has-torch: | $(BIN)/python
	@if [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
		echo "Installing the CPU build of torch"; \
		$(INSTALL) --no-deps --no-index torch 2>/dev/null \
		|| $(INSTALL) --no-deps --retries 0 --timeout 10 --index-url "$(TORCH_INDEX)" torch 2>/dev/null \
		|| echo "$(TORCH_INDEX) gave none, so the usual, larger build will be installed."; \
	fi
	@touch $@

.venv/has-%: pyproject.toml constraints.txt .venv/has-torch
	$(INSTALL) --editable '.[$*]'
	@touch $@
