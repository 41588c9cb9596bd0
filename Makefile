# Every target does the set-up that it needs, once.
PYTHON ?= python3
ARGS ?=

.PHONY: run build test lint sanitize sanitized-builds wheel test-wheel test-conda gpu clean

run: build
	.venv/bin/opgauge bench $(ARGS)

build: build/release/build.ninja
	cmake --build --preset release --target opgauge python/all
	cmake --install build/release --prefix .venv

# A profile that the user has saved must not change what the tests see.
test sanitize test-wheel test-conda: export OPGAUGE_HOST_PROFILE = built-in

test: build .venv/test.stamp
	cmake --build --preset release
	ctest --preset release
	.venv/bin/python -m pytest

lint: build/release/build.ninja .venv/test.stamp .venv/lint.stamp
	scripts/lint

sanitize: sanitized-builds
	ctest --preset sanitize
	ctest --preset threads

sanitized-builds: .venv/run.stamp
	cmake --preset sanitize
	cmake --build --preset sanitize
	cmake --preset threads
	cmake --build --preset threads

# CXX names the compiler as CMake does, so that ccache sees the commands of the release build.
wheel: .venv/wheel.stamp
	rm -rf dist build/unrepaired
	CXX=$${CXX:-c++} .venv/bin/pip wheel --no-deps --no-build-isolation \
	  --config-settings build-dir=build/wheel --wheel-dir build/unrepaired .
	PATH="$$PWD/.venv/bin:$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl

test-wheel: wheel
	.venv/bin/python -m venv --clear build/wheel-env
	build/wheel-env/bin/pip install --quiet "$$(echo dist/*.whl)[dask]" pytest
	build/wheel-env/bin/python -m pytest tests/package

test-conda: build/conda-env
	micromamba run --prefix "$$PWD/$<" sh -c 'cmake -S . -B build/conda -G Ninja && \
	  cmake --build build/conda && ctest --test-dir build/conda --output-on-failure --parallel 2'

gpu: build
	cmake --build --preset release --target gpu_kernels_tests
	.venv/bin/python benchmarks/gpu/measure_gpu.py $(ARGS)

clean:
	rm -rf build dist .venv

build/conda-env: environment.yml
	rm -rf $@ build/conda
	micromamba create --quiet --yes --prefix "$$PWD/$@" --file $<

build/release/build.ninja: | .venv/run.stamp
	cmake --preset release

.venv/run.stamp: scripts/setup requirements/run.txt
	PYTHON=$(PYTHON) scripts/setup run

.venv/test.stamp .venv/lint.stamp .venv/wheel.stamp: .venv/%.stamp: \
    scripts/setup requirements/%.txt .venv/run.stamp
	scripts/setup $*
