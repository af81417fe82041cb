# `make demo` needs the plain install only; `make test` adds TensorFlow and the test tools.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# Modules are compiled when first imported, and must be kept: TensorFlow's take ten seconds.
unexport PYTHONDONTWRITEBYTECODE
# Each annotation tool's library gets an environment of its own, since their pins conflict.
TOOLS := $(VENV)/label-tools
LIBRARY_datumaro := datumaro>=1.13.12
LIBRARY_label_studio := label-studio-sdk>=2.1.6

.PHONY: demo test

demo: $(VENV)/plain
	$(BIN)/sos-tf predict sos_tf/bundled/examples --output_dir=demo --save=overlay,cutout --report=demo/report.html --overwrite
	@echo "Open demo/report.html. For your own photos: $(BIN)/sos-tf predict PATH"

test: $(VENV)/dev $(TOOLS)/datumaro/done $(TOOLS)/label_studio/done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	OPENBLAS_NUM_THREADS=1 SOS_TF_LABEL_TOOLS=$(abspath $(TOOLS)) \
		$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

$(VENV)/plain: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/dev: $(VENV)/plain
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@# The metrics are tested against it, but it pins a scikit-image with no wheel for this Python.
	$(BIN)/pip install --quiet --no-compile --no-deps pysodmetrics
	touch $@

$(TOOLS)/%/done: Makefile | $(VENV)/plain
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --no-compile --prefer-binary '$(LIBRARY_$*)'
	touch $@
