# What a wheel holds beside the prefix.

# CMake looks above each bin folder on the PATH, so with these find_package(opgauge) needs no hint
# in an activated environment.
foreach(name opgauge-config opgauge-config-version)
  file(CONFIGURE OUTPUT forward/${name}.cmake @ONLY CONTENT [[
file(GLOB _opgauge_files
     "${CMAKE_CURRENT_LIST_DIR}/../../../lib*/python*/*-packages/opgauge/@package_dir@/@name@.cmake")
if(_opgauge_files)
  list(GET _opgauge_files 0 _opgauge_file)
  include("${_opgauge_file}")
else()
  set(PACKAGE_VERSION_UNSUITABLE TRUE)
endif()
]])
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/forward/ DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/opgauge)

# The notices of the libraries that are compiled in, or that auditwheel copies in. They are Debian's,
# as `make wheel` takes its libraries from there.
set(notices ${SKBUILD_METADATA_DIR}/licenses/third-party)
foreach(library cli11 cpuinfo fmt hwy simdjson tbb tomlplusplus xxhash yaml-cpp)
  install(FILES /usr/share/doc/lib${library}-dev/copyright
          DESTINATION ${notices} RENAME ${library} OPTIONAL)
endforeach()
install(FILES /usr/share/doc/nlohmann-json3-dev/copyright
        DESTINATION ${notices} RENAME nlohmann-json OPTIONAL)

file(GLOB nanobind_notice ${NB_DIR}-*.dist-info/licenses/LICENSE ${NB_DIR}-*.dist-info/LICENSE)
if(nanobind_notice)
  install(FILES ${nanobind_notice} DESTINATION ${notices} RENAME nanobind)
  # nanobind's hash map has its notice only at the head of its source.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h source LIMIT 4096)
  string(FIND "${source}" "#ifndef" end)
  string(SUBSTRING "${source}" 0 ${end} notice)
  file(WRITE ${PROJECT_BINARY_DIR}/robin-map "${notice}")
  install(FILES ${PROJECT_BINARY_DIR}/robin-map DESTINATION ${notices})
endif()
