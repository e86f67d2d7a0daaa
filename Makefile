BIN := .venv/bin
PYTHON ?= python3

.PHONY: install demo test test-slow lint

install: .venv/installed .venv/vgg16 .tools/tried

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The content loss's weights, fetched now so that the tests need no network.
.venv/vgg16: .venv/installed
	$(BIN)/python -c "from clearway.networks.vgg import VggSettings; VggSettings(depth=16).build()"
	touch $@

# SeaweedFS is the tests' S3 server. Without it they skip, and say why.
.tools/tried:
	command -v weed || test -x .tools/bin/weed || ! command -v micromamba || \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.tools" --channel conda-forge seaweedfs
	mkdir -p .tools && touch $@

demo: .venv/installed
	$(BIN)/python -m clearway.samples.demo runs/demo

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: install lint
	$(BIN)/pytest -m "not slow"

test-slow: install
	$(BIN)/pytest -m slow
