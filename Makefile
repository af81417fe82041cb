# `make demo` needs the plain install only; `make test` adds TensorFlow and the test tools.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test

demo: $(VENV)/plain
	$(BIN)/sos-tf predict sos_tf/bundled/examples --output_dir=demo --save=overlay,cutout --report=demo/report.html --overwrite
	@echo "Open demo/report.html. For your own photos: $(BIN)/sos-tf predict PATH"

test: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

$(VENV)/plain: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/dev: $(VENV)/plain
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@# The metrics are tested against it, but it pins a scikit-image with no wheel for this Python.
	$(BIN)/pip install --quiet --no-compile --no-deps pysodmetrics
	touch $@
