# Every target does the set-up that it needs, once.
PYTHON ?= python3
ARGS ?=

.PHONY: run build test lint sanitize clean

run: build
	.venv/bin/opgauge bench $(ARGS)

build: build/release/build.ninja
	cmake --build --preset release --target opgauge python/all
	cmake --install build/release --prefix .venv

# A profile that the user has saved must not change what the tests see.
test sanitize: export OPGAUGE_HOST_PROFILE = built-in

test: build .venv/test.stamp
	cmake --build --preset release
	ctest --preset release
	.venv/bin/python -m pytest

lint: build/release/build.ninja .venv/test.stamp .venv/lint.stamp
	scripts/lint

sanitize: .venv/run.stamp
	cmake --preset sanitize
	cmake --build --preset sanitize
	ctest --preset sanitize
	cmake --preset threads
	cmake --build --preset threads
	ctest --preset threads

clean:
	rm -rf build .venv

build/release/build.ninja: | .venv/run.stamp
	cmake --preset release

.venv/run.stamp: scripts/setup requirements/run.txt
	PYTHON=$(PYTHON) scripts/setup run

.venv/test.stamp .venv/lint.stamp: .venv/%.stamp: scripts/setup requirements/%.txt .venv/run.stamp
	scripts/setup $*
