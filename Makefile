PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: run test lint
.DELETE_ON_ERROR:

run: .venv/installed
	$(BIN)/ser app

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 12) <= sys.version_info < (3, 15))' || \
		{ echo "Python 3.12 to 3.14 is needed: onnxruntime has no build for 3.15."; \
		echo "Name one like this: make run PYTHON=/path/to/python3.14"; exit 1; }
	@$(PYTHON) -c 'import os, sys; sys.exit(os.name == "nt")' || \
		{ echo "On Windows, follow the README under 'Without make'."; exit 1; }
	@$(PYTHON) -c 'import platform, sys; release, _, chip = platform.mac_ver(); sys.exit(bool(release) and (chip != "arm64" or int(release.split(".")[0]) < 14))' || \
		{ echo "A Mac needs Apple silicon, macOS 14 or later, and a Python built for arm64."; exit 1; }
	@command -v $(firstword $(CC)) >/dev/null || command -v gcc >/dev/null || { \
		echo "ctc-segmentation needs a C compiler. Install one, then run make again:"; \
		echo "  Debian, Ubuntu: sudo apt install build-essential python3-dev python3-venv"; \
		echo "  Fedora:         sudo dnf install gcc python3-devel"; \
		echo "  macOS:          xcode-select --install"; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg requirements.txt pyproject.toml
	$(BIN)/pip install -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -e '.[dev]'
	@touch $@
