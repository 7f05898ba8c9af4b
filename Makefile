# Every target installs what it needs into .venv first.
# On Linux with no GPU, `make run TORCH=cpu` fetches the small CPU build of torch.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
OSHABERI := $(BIN)/oshaberi --env-file .env

.PHONY: run setup doctor test lint format bench

run setup doctor: .venv/.installed .env
	@$(OSHABERI) $@

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv/.installed-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# docs/figures.md has the benchmarks that need data or longer.
bench: .venv/.installed-dev
	$(INSTALL) --editable '.[dev,peers]'
	$(BIN)/python -m benchmarks.chat_speed
	$(BIN)/python -m benchmarks.chat_memory
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.taught speed
	$(BIN)/python -m benchmarks.training_speed
	$(BIN)/python -m benchmarks.vector_search

.env:
	umask 077 && cp .env.example .env

.venv/.installed: pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	$(INSTALL) torch --index-url https://download.pytorch.org/whl/cpu
endif
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
