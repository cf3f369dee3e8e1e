DATA ?= data

DEBIAN := .venv/debian/bin
NEWEST := .venv/newest/bin
CHECK := .venv/check/bin
# Root must leave no cache in the checkout.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo) env PYTHONDONTWRITEBYTECODE=1
PYTEST := -m pytest -q -n 2 --dist loadgroup -p no:cacheprovider

.PHONY: demo check test lint bench soak fuzz docs deb screenshots system-packages clean

demo: .venv/demo/installed
	.venv/demo/bin/apache-adaptive demo $(if $(PORT),--port $(PORT))

# Needs no root and nothing but Python.
check: lint
	$(CHECK)/python -m compileall -q apache_adaptive
	$(CHECK)/python $(PYTEST) -m "not slow and not system" $(addprefix --ignore tests/,apache farm packaging)

# The suite runs on Debian 12's own libraries and on the newest from PyPI.
test: lint system-packages .venv/debian/installed .venv/newest/installed
	$(NEWEST)/python -m compileall -q apache_adaptive
	$(AS_ROOT) $(DEBIAN)/python $(PYTEST) -m "not packaging"
	$(AS_ROOT) $(NEWEST)/python $(PYTEST)

lint: .venv/check/installed
	$(CHECK)/ruff check .
	$(CHECK)/ruff format --check .
	$(CHECK)/mypy

# DATA holds the public logs and search results that docs/performance.md lists.
bench: system-packages .venv/newest/installed
	packaging/install-packages goaccess time wrk
	$(NEWEST)/pip install -q -e ".[bench]"
	$(NEWEST)/python -m compileall -q apache_adaptive
	OPENBLAS_NUM_THREADS=1 $(NEWEST)/python -m benchmarks $(DATA) $(ONLY)

docs: .venv/check/installed
	$(CHECK)/python packaging/settings_reference.py

deb:
	packaging/build-deb dist

soak: system-packages .venv/newest/installed
	$(NEWEST)/python -m benchmarks.soak $(MINUTES)

fuzz: .venv/newest/installed
	$(NEWEST)/pip install -q atheris
	$(NEWEST)/python -m benchmarks.fuzz -max_total_time=$(or $(SECONDS),60)

screenshots: system-packages .venv/newest/installed
	$(NEWEST)/python -m benchmarks.screenshots

system-packages:
	packaging/install-packages $$(cat tests/debian-packages.txt)

# mod_wsgi embeds the system's Python, so the libraries must be built for that one.
.venv/demo/installed: setup.cfg
	/usr/bin/python3 -m venv .venv/demo >/dev/null || python3 -m venv --clear .venv/demo >/dev/null || \
		{ packaging/install-packages python3-venv && /usr/bin/python3 -m venv --clear .venv/demo; }
	.venv/demo/bin/pip install -q -e .
	touch $@

.venv/check/installed: setup.cfg
	python3 -m venv .venv/check >/dev/null || \
		{ packaging/install-packages python3-venv && python3 -m venv --clear .venv/check; }
	$(CHECK)/pip install -q --upgrade -e ".[test,lint,postgresql]"
	touch $@

.venv/newest/installed: setup.cfg
	packaging/install-packages python3-venv
	/usr/bin/python3 -m venv .venv/newest
	$(NEWEST)/pip install -q --upgrade --upgrade-strategy eager -e ".[test,system-test,postgresql]"
	touch $@

.venv/debian/installed: setup.cfg | system-packages
	/usr/bin/python3 -m venv --system-site-packages .venv/debian
	$(DEBIAN)/pip install -q -e ".[test,system-test,postgresql]"
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
