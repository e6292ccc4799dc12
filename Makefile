PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
FOLDERS := base corpus report runtime models export benchmarks training layers

.PHONY: test lint budget test-engines test-install test-deployment

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not engines and not install and not android and not deployment"

# On tflite-runtime 2.14, on TensorFlow, and on an emulated x86 without VNNI (needs qemu-user).
test-engines: $(INSTALLED) build/tflite-runtime/.installed build/tensorflow/.installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m engines

# From a built wheel and from a git URL, each in a clean environment.
test-install: $(INSTALLED)
	$(BIN)/pytest -q -m install

# Federated Dropout between separate processes, with TLS (needs openssl).
test-deployment: $(INSTALLED)
	$(BIN)/pytest -q -m deployment

budget: $(INSTALLED)
	$(BIN)/python .ci/export_for_budget.py
	$(BIN)/svdcnn-budget

# mypy cannot follow setuptools' package-dir mapping, so it gets links in the installed layout.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing/svdcnn
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typing/svdcnn/$$folder; done
	$(BIN)/mypy $(addprefix -p svdcnn.,$(FOLDERS)) -p examples

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,teacher,federated]'
	touch $@

# As on a board: the runtime alone, with no torch.
build/tflite-runtime/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q tflite-runtime==2.14.0 'numpy<2' typer rich chardet pydantic
	$(@D)/bin/pip install -q --no-deps -e .
	touch $@

build/tensorflow/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -c constraints.txt -e '.[tensorflow]'
	touch $@

include android-demo/android.mk
