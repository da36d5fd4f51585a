PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
PIP := $(BIN)/python $(INSTALL)
PACKAGES := gymcore gymcore_compiler gymcore_tools
PLUGINS := $(dir $(wildcard plugins/*/pyproject.toml))
# Each plugin needs an -e of its own. Ray itself comes with the heavy packages.
DEV := -r requirements-dev.txt -e ".[compiled,render,video,images,arrays]" \
	$(addprefix -e ,$(filter-out plugins/ray/,$(PLUGINS)))
PROJECTS := pyproject.toml $(addsuffix pyproject.toml,$(PLUGINS))

.PHONY: demo test test-all test-heavy test-windows lint lint-workflows docs bench dist clean

demo: .venv/.demo
	$(BIN)/gymcore list
	@echo
	$(BIN)/gymcore run CartPole-v1 --num-envs 4096 --steps 10000 --seed 0

# Many tests start a process, and where Python may not write bytecode, each would compile it anew.
test: .venv/.dev
	@$(BIN)/python -m compileall -q $(PACKAGES) plugins tests/support
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not heavy and not exhaustive"

# Also the exhaustive tests, and those that need PyTorch, JAX, Ray or an environment of their own.
test-all: test test-heavy

# Ray's tests take longest, so they begin first.
test-heavy: .venv/.heavy
	$(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder -m "heavy or exhaustive" \
		plugins/ray tests $(filter-out plugins/ray/,$(PLUGINS))

# Windows CPython under Wine. `make test-windows TESTS=tests/spaces` runs some of the tests.
# Processes are slow to start there, so a test has more time.
TESTS := tests plugins/classic_control plugins/toy_text
MARKS := not heavy
test-windows: .venv/.windows
	.ci/wine-python -m pytest -m "($(MARKS)) and not posix and not linux" --timeout 600 \
		-p no:cacheprovider $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lint-workflows: .venv/actionlint/bin/actionlint
	$<

# A broken link or anchor, or a page that mkdocs.yml leaves out, fails the build.
docs: .venv/.docs
	$(BIN)/python -m mkdocs build
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory build/site"

# `make bench ONLY="compiled workers"` runs some of the scripts.
# pip gave the peers their bytecode, so start-up times are fair only if gymcore has its own.
bench: .venv/.peers
	@$(BIN)/python -m compileall -q $(PACKAGES) plugins
	$(BIN)/python benchmarks/run_all.py $(ONLY)

DIST := dist
dist: | $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir $(DIST) . $(addprefix ./,$(PLUGINS))

clean:
	rm -rf .venv

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gymcore needs Python 3.11 or later: run make with PYTHON=python3.12, say")'
	$(PYTHON) -m venv .venv

.venv/.demo: $(PROJECTS) | $(BIN)/python
	$(PIP) -e . -e plugins/classic_control
	@touch $@

.venv/.dev: $(PROJECTS) requirements-dev.txt | $(BIN)/python
	$(PIP) $(DEV)
	$(PIP) --no-deps -e plugins/ray
	@touch $@ .venv/.demo

.venv/.docs: requirements-docs.txt | $(BIN)/python
	$(PIP) --no-compile -c requirements-dev.txt -r requirements-docs.txt
	@touch $@

.venv/.heavy: requirements-heavy.txt requirements-ray.txt .venv/.dev
	$(PIP) -c requirements-dev.txt -r requirements-heavy.txt -r requirements-ray.txt
	@touch $@

.venv/.windows: .ci/wine-python .venv/.dev
	.ci/wine-python install pip $(DEV)
	@touch $@

.venv/actionlint/bin/actionlint: | $(BIN)/python
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/actionlint" --override-channels \
		--channel conda-forge actionlint

# gymnax pins an older Gymnasium, so it has an environment of its own.
.venv/.peers: benchmarks/requirements.txt benchmarks/requirements-gymnax.txt .venv/.heavy
	$(PIP) -c requirements-dev.txt -r benchmarks/requirements.txt
	$(BIN)/python -m venv .venv/gymnax
	.venv/gymnax/bin/python $(INSTALL) -r benchmarks/requirements-gymnax.txt
	@touch $@
