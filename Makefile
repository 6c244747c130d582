PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
TESTS ?= -n auto --dist worksteal

CONDA := $(shell command -v micromamba || command -v conda || true)

.PHONY: demo test coverage test-lowest check bench schemas hip-runtime s3-server spark-check

demo: .venv/installed
	$(BIN)/roclake analyze sample_traces/synthetic-mi300x

test: .venv/installed-dev hip-runtime s3-server
	$(BIN)/pytest -q $(TESTS)

coverage: .venv/installed-dev
	$(BIN)/pip install -q --disable-pip-version-check pytest-cov
	$(BIN)/pytest -q --cov=roclake --cov-report=term-missing:skip-covered $(TESTS)

# uv installs the oldest allowed version of each dependency, and then the tools for the tests.
test-lowest: hip-runtime s3-server
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install -q --disable-pip-version-check uv
	$(LOWEST)/bin/python -m uv pip install --resolution lowest-direct -e '.[cluster,delta]'
	$(LOWEST)/bin/python -m uv pip install -q -e '.[dev]'
	$(LOWEST)/bin/pytest -q $(TESTS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m roclake.lake.tables.json_schemas schemas --check

bench: .venv/installed-dev
	$(BIN)/python benchmarks/run.py $(BENCH)

schemas: .venv/installed
	$(BIN)/python -m roclake.lake.tables.json_schemas schemas

# The real HIP runtime answers with no GPU. Without it, the tests that need it skip and say why.
hip-runtime: .venv/installed
ifneq ($(CONDA),)
	-test -e .venv/hip/lib/libamdhip64.so || $(CONDA) create -y -q -p $(CURDIR)/.venv/hip \
		--override-channels -c conda-forge hip-runtime-amd=6.3.3
endif

s3-server: .venv/installed
ifneq ($(CONDA),)
	-test -e .venv/s3/bin/weed || $(CONDA) create -y -q -p $(CURDIR)/.venv/s3 \
		--override-channels -c conda-forge seaweedfs=4.18
endif

# Needs Java 17. Spark is large, so this is not among the tests.
spark-check: .venv/installed-dev
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt pyspark
	$(BIN)/pytest -q tests/lake/spark_check.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
