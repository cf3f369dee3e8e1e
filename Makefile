DATA ?= data

# The Python of .python-version, with the newest libraries.
NEWEST := .venv/newest/bin
# The system's Python, which mod_wsgi embeds: with Debian's libraries, and with PyPI's.
DEBIAN := .venv/debian/bin
PYPI := .venv/pypi/bin
# Root must leave no cache in the checkout.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo) env PYTHONDONTWRITEBYTECODE=1
PYTEST := -m pytest -q -n 2 --dist loadgroup -p no:cacheprovider

.PHONY: demo check test lint bench soak fuzz docs deb screenshots system-packages clean

demo: .venv/demo/installed
	.venv/demo/bin/apache-adaptive demo $(if $(PORT),--port $(PORT))

# Needs no root and nothing but Python.
check: lint
	$(NEWEST)/python -m compileall -q apache_adaptive
	$(NEWEST)/python $(PYTEST) -m "not slow and not system" $(addprefix --ignore tests/,apache farm packaging)

# The newest Python runs all but what needs mod_wsgi. Debian's runs the quick tests and those on real
# servers; running the slow ones twice would take the suite past half an hour. For the same reason,
# the quick tests run while the system's packages are being installed.
test: .venv/newest/installed
	$(MAKE) -j2 check system-packages .venv/debian/installed
	$(NEWEST)/pip install -q -e ".[system-test]"
	$(DEBIAN)/python -m compileall -q apache_adaptive
	$(AS_ROOT) $(NEWEST)/python $(PYTEST) -m "not mod_wsgi and (slow or system)"
	$(AS_ROOT) $(DEBIAN)/python $(PYTEST) -m "not packaging and (system or not slow)"

lint: .venv/newest/installed
	$(NEWEST)/ruff check .
	$(NEWEST)/ruff format --check .
	$(NEWEST)/mypy

# DATA holds the public logs and search results that docs/performance.md lists.
bench: system-packages .venv/pypi/installed
	packaging/install-packages goaccess time wrk
	$(PYPI)/pip install -q -e ".[bench]"
	$(PYPI)/python -m compileall -q apache_adaptive
	OPENBLAS_NUM_THREADS=1 $(PYPI)/python -m benchmarks $(DATA) $(ONLY)

docs: .venv/newest/installed
	$(NEWEST)/python packaging/settings_reference.py

deb:
	packaging/build-deb dist

soak: system-packages .venv/pypi/installed
	$(PYPI)/python -m benchmarks.soak $(MINUTES)

fuzz: .venv/pypi/installed
	$(PYPI)/pip install -q atheris
	$(PYPI)/python -m benchmarks.fuzz -max_total_time=$(or $(SECONDS),60)

screenshots: system-packages .venv/pypi/installed
	$(PYPI)/python -m benchmarks.screenshots

system-packages:
	packaging/install-packages $$(cat tests/debian-packages.txt)

# mod_wsgi embeds the system's Python, so the libraries must be built for that one.
.venv/demo/installed: setup.cfg
	/usr/bin/python3 -m venv .venv/demo >/dev/null || python3 -m venv --clear .venv/demo >/dev/null || \
		{ packaging/install-packages python3-venv && /usr/bin/python3 -m venv --clear .venv/demo; }
	.venv/demo/bin/pip install -q -e .
	touch $@

.venv/newest/installed: setup.cfg
	python3 -m venv .venv/newest >/dev/null || \
		{ packaging/install-packages python3-venv && python3 -m venv --clear .venv/newest; }
	$(NEWEST)/pip install -q --upgrade --upgrade-strategy eager -e ".[test,lint,postgresql]"
	touch $@

.venv/pypi/installed: setup.cfg
	packaging/install-packages python3-venv
	/usr/bin/python3 -m venv .venv/pypi
	$(PYPI)/pip install -q --upgrade --upgrade-strategy eager -e ".[test,system-test,postgresql]"
	touch $@

.venv/debian/installed: setup.cfg | system-packages
	/usr/bin/python3 -m venv --system-site-packages .venv/debian
	$(DEBIAN)/pip install -q -e ".[test,system-test,postgresql]"
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
