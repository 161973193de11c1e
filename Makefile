PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
DEMO := exp/demo

.PHONY: install test lint demo

install: $(VENV)/.installed

# torch goes first, at the release that the results were measured with.
$(VENV)/.installed: pyproject.toml setup.py $(wildcard lmspn/native/* rescoring/native/*)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

test: install
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: install
	PATH="$(BIN):$$PATH" recipes/ptb/run.sh --exp $(DEMO) --stop-stage 1
	$(BIN)/lmspn-train $(DEMO)/train.txt --valid $(DEMO)/valid.txt -o $(DEMO)/model.pt \
		--preset quick --max-minutes 3.5 --resume
	$(BIN)/lmspn-rescore $(DEMO)/nbest.txt --spn $(DEMO)/model.pt --kn5 $(DEMO)/ptb.arpa \
		--ref $(DEMO)/ref.txt -o $(DEMO)/rescored.txt 2>&1
