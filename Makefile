# Every target does the set-up that it needs, once.
PYTHON ?= python3
ARGS ?=
TEST_JOBS ?= 2
# From 3.12 on, its wheel serves every later Python too.
WHEEL_PYTHON ?= $(CURDIR)/.venv/bin/python
OTHER_PYTHON ?= $(WHEEL_PYTHON)

.PHONY: run build test lint sanitize sanitized-builds wheel test-wheel test-conda gpu gpu-kit \
  test-gpu-kit test-aarch64 clean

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
	.venv/bin/python -m pytest --numprocesses $(TEST_JOBS) --dist worksteal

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
	rm -rf dist/*.whl build/unrepaired
	$(WHEEL_PYTHON) -m venv --clear build/wheel-tools
	build/wheel-tools/bin/pip install --quiet nanobind 'numpy>=2' --requirement requirements/wheel.txt
	export PATH="$$PWD/build/wheel-tools/bin:$$PATH" && \
	  CXX=$${CXX:-c++} pip wheel --no-deps --no-build-isolation \
	    --config-settings 'build-dir=build/wheel/{wheel_tag}' --wheel-dir build/unrepaired . && \
	  auditwheel repair --wheel-dir dist build/unrepaired/*.whl

test-wheel: wheel
	for python in $(sort $(WHEEL_PYTHON) $(OTHER_PYTHON)); do \
	  $$python -m venv --clear build/wheel-env && \
	  build/wheel-env/bin/pip install --quiet "$$(echo dist/*.whl)[dask]" pytest && \
	  build/wheel-env/bin/python -m pytest tests/package || exit; \
	done

test-aarch64: .venv/test.stamp
	scripts/test-aarch64

test-conda: build/conda-env
	micromamba run --prefix "$$PWD/$<" sh -c 'cmake -S . -B build/conda -G Ninja && \
	  cmake --build build/conda && ctest --test-dir build/conda --output-on-failure --parallel 2'

gpu-kit: build .venv/wheel.stamp
	cmake --build --preset release --target device_tests gpu_kernels_tests reference_gpu_tests
	.venv/bin/python benchmarks/gpu/pack_kit.py build/release dist

gpu: gpu-kit
	$(PYTHON) dist/opgauge-gpu-kit/run_kit.py $(ARGS)

# As on a GPU machine: unpacked elsewhere, and run by another Python than the one it was built for.
test-gpu-kit: gpu-kit
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && \
	  tar -xzf "$(CURDIR)/dist/opgauge-gpu-kit.tar.gz" && \
	  $(OTHER_PYTHON) opgauge-gpu-kit/run_kit.py --small timing verify roofs large transposes memcheck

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
