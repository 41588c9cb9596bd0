# A project of its own, as a backend team would write it. With opgauge installed under PREFIX:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#   ctest --test-dir build
#   cmake --install build --prefix stage
#   ctest --test-dir stage/libexec/opgauge-tests/batchnorm_example
cmake_minimum_required(VERSION 3.25)
project(batchnorm_plugin LANGUAGES C)

find_package(opgauge 0.1 REQUIRED)

add_library(batchnorm MODULE batchnorm.c)
target_link_libraries(batchnorm PRIVATE opgauge::engine m)

set(SMOKE_FILTER "*quick_Batchnorm*" CACHE STRING "The cases whose references are timed")

enable_testing()
opgauge_add_engine_tests(
  TARGET batchnorm
  ENGINE example
  CONFIG engine.toml
  CASES bundles
  BENCHMARK_REFERENCE_SMOKE_FILTER ${SMOKE_FILTER})
