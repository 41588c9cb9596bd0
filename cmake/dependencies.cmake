# Libraries come from the system. A missing one stops with the line that installs it.

macro(opgauge_missing what debian conda)
  message(FATAL_ERROR "opgauge needs ${what}. Install it with one of:\n"
                      "  apt-get install ${debian}\n"
                      "  micromamba install -c conda-forge ${conda}\n"
                      "docs/install.md has the line that installs all of opgauge's libraries.")
endmacro()

macro(opgauge_require package version debian conda)
  find_package(${package} ${version} QUIET)
  if(NOT ${package}_FOUND)
    opgauge_missing("${package} ${version} or later" "${debian}" "${conda}")
  endif()
endmacro()

find_package(Threads REQUIRED)
opgauge_require(hwy 1.0.3 libhwy-dev libhwy)
opgauge_require(fmt 9.1 libfmt-dev fmt)
opgauge_require(nlohmann_json 3.11 nlohmann-json3-dev nlohmann_json)
opgauge_require(tomlplusplus 3.3 libtomlplusplus-dev tomlplusplus)
opgauge_require(CLI11 2.1 libcli11-dev cli11)
if(OPGAUGE_TESTS)
  opgauge_require(GTest 1.12 "libgtest-dev libgmock-dev" "gtest gmock")
endif()

if(OPGAUGE_PYTHON)
  # A wheel's build names the component for the stable ABI, from Python 3.12 on.
  find_package(Python 3.9 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  if(NOT Python_FOUND)
    opgauge_missing("Python 3.9 or later with its headers (or -DOPGAUGE_PYTHON=OFF)"
                    python3-dev python)
  endif()
endif()
