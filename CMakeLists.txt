cmake_minimum_required(VERSION 3.25)

# Here and not in a preset, so that pip and a plain cmake build the same code as `make build`.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C++ flags of a release build")
project(opgauge VERSION 0.1.0 LANGUAGES C CXX)

option(OPGAUGE_PYTHON "Build the Python package" ON)
option(OPGAUGE_TESTS "Build the tests" ON)
option(OPGAUGE_UNITY "Compile each folder as one unit: faster from clean, slower to edit" ON)
option(OPGAUGE_WERROR "Treat warnings as errors" OFF)
set(OPGAUGE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

if(OPGAUGE_TESTS)
  enable_testing()
  add_library(opgauge_test_main STATIC tests/unexpected_skips.cpp)
  target_link_libraries(opgauge_test_main PUBLIC GTest::gmock)
endif()

file(GLOB libraries CONFIGURE_DEPENDS src/*/CMakeLists.txt)
file(GLOB parts CONFIGURE_DEPENDS python/CMakeLists.txt benchmarks/CMakeLists.txt)
if(OPGAUGE_TESTS)
  file(GLOB test_parts CONFIGURE_DEPENDS tests/*/CMakeLists.txt)
endif()
foreach(part IN LISTS libraries parts test_parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(OPGAUGE_SANITIZE)
  # No C++ test runs the command. `--target opgauge` still builds it.
  set_target_properties(opgauge opgauge_cli PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

include(cmake/package.cmake)
if(SKBUILD)
  include(cmake/wheel.cmake)
endif()
