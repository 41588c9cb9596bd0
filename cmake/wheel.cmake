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

# The notices of the libraries that are compiled in, or that auditwheel copies in.
set(notices ${SKBUILD_METADATA_DIR}/licenses/third-party)

function(opgauge_notice name)
  file(GLOB found ${ARGN})
  if(found)
    list(GET found 0 file)
    install(FILES ${file} DESTINATION ${notices} RENAME ${name})
  endif()
endfunction()

# For a library whose notice is only in the comment that opens its headers.
function(opgauge_notice_in_header name)
  file(GLOB found ${ARGN})
  if(NOT found)
    return()
  endif()
  list(GET found 0 header)
  file(READ ${header} text LIMIT 4096)
  string(FIND "${text}" "\n#" end)
  string(SUBSTRING "${text}" 0 ${end} text)
  file(WRITE ${PROJECT_BINARY_DIR}/notices/${name} "${text}")
  opgauge_notice(${name} ${PROJECT_BINARY_DIR}/notices/${name})
endfunction()

# Debian's, since `make wheel` takes its libraries from there.
foreach(library cli11 cpuinfo fmt hwy simdjson tbb tomlplusplus xxhash yaml-cpp)
  opgauge_notice(${library} /usr/share/doc/lib${library}-dev/copyright)
endforeach()
opgauge_notice(nlohmann-json /usr/share/doc/nlohmann-json3-dev/copyright)

opgauge_notice(nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE)
opgauge_notice_in_header(robin-map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)

if(TARGET opgauge_cub)
  set(headers ${OPGAUGE_CUDA_INCLUDE_DIR})
  opgauge_notice_in_header(cub ${headers}/cccl/cub/device/device_radix_sort.cuh
                           ${headers}/cub/device/device_radix_sort.cuh)
  cmake_path(GET headers PARENT_PATH toolkit)
  opgauge_notice(cuda-runtime ${toolkit}/EULA.txt ${toolkit}/*/nvidia_cuda_runtime*/licenses/*)
endif()
