# Needs Python 3.14 or newer. Each target sets up the environment that it runs in.
PYTHON ?= python3
DEMO = .venv-demo
DEV = .venv-dev
BENCH = .venv-bench

.PHONY: demo test bench clean

demo: $(DEMO)/installed
	$(DEMO)/bin/ihml demo ames

test: $(DEV)/installed
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/ruff check .
	$(DEV)/bin/mypy
	$(DEV)/bin/pytest -n auto --maxprocesses 4 --dist loadfile

bench: $(BENCH)/installed
	$(BENCH)/bin/python -m benchmarks $(ARGS)

clean:
	rm -rf $(DEMO) $(DEV) $(BENCH)

$(DEMO)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(DEV)/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement requirements-dev.txt --editable .
	touch $@

# The peers hold some libraries back, so they have an environment of their own.
$(BENCH)/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet --disable-pip-version-check --requirement benchmarks/requirements.txt --editable .
	touch $@
