PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
DEMO := exp/demo

# The install compiles no bytecode, so without this every process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install test lint demo

install: $(VENV)/.installed

# kenlm compiles on one core, without debugging symbols. The other installs torch, at the release that
# the results were measured with, and compiles lmspn. The last line adds what that lmspn depends on.
# Bytecode is left to be made for what is imported.
$(VENV)/.installed: pyproject.toml setup.py $(shell find lmspn/native rescoring/native -type f)
	$(PYTHON) -m venv $(VENV)
	CFLAGS=-g0 CXXFLAGS=-g0 $(BIN)/pip wheel -q --no-deps -w $(VENV)/wheels \
		"kenlm>=0.3.0; python_version < '3.13'" & \
	$(BIN)/pip install -q --no-compile torch==2.13.0 && \
		$(BIN)/pip install -q --no-deps -e . && wait $$!
	$(BIN)/pip install -q --no-compile --find-links $(VENV)/wheels 'lmspn[dev]'
	touch $@

test: install
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/mkdocs build --strict --site-dir $(VENV)/site

demo: install
	PATH="$(BIN):$$PATH" recipes/ptb/run.sh --exp $(DEMO) --stop-stage 1
	$(BIN)/lmspn-train $(DEMO)/train.txt --valid $(DEMO)/valid.txt -o $(DEMO)/model.pt \
		--preset quick --max-minutes 3.5 --resume
	$(BIN)/lmspn-ppl $(DEMO)/test.txt --spn $(DEMO)/model.pt --kn5 $(DEMO)/ptb.arpa
	$(BIN)/lmspn-rescore $(DEMO)/nbest.txt --spn $(DEMO)/model.pt --kn5 $(DEMO)/ptb.arpa \
		--ref $(DEMO)/ref.txt -o $(DEMO)/rescored.txt 2>&1
