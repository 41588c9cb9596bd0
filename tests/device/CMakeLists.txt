opgauge_tests(device DEPENDS opgauge_device)

# PoCL's compiler leaks, which must not fail a sanitizer build.
set_tests_properties(device PROPERTIES
  ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/device/driver_leaks.txt)

# The pytest files find these in the build tree, as tests/device/NAME.so.
function(device_test_plugin name source)
  add_library(device_${name} MODULE plugins/${source})
  target_include_directories(device_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(device_${name} PRIVATE -O0)
  set_target_properties(device_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
endfunction()

device_test_plugin(abacus abacus.cpp)
target_link_libraries(device_abacus PRIVATE Threads::Threads)

find_package(OpenCL QUIET)
if(OPGAUGE_OPENCL AND OpenCL_FOUND)
  device_test_plugin(opencl_abs opencl_abs.c)
  target_link_libraries(device_opencl_abs PRIVATE OpenCL::OpenCL)
  if(EXISTS ${OpenCL_INCLUDE_DIR}/CL/cl_layer.h)
    device_test_plugin(pretend_gpu pretend_gpu.cpp)
    target_include_directories(device_pretend_gpu SYSTEM PRIVATE ${OpenCL_INCLUDE_DIR})
  endif()
endif()

if(OPGAUGE_CUDA AND OPGAUGE_CUDA_INCLUDE_DIR)
  device_test_plugin(mock_cuda mock_cuda.cpp)
  device_test_plugin(mock_nvrtc mock_nvrtc.cpp)
  device_test_plugin(mock_nvml mock_nvml.cpp)
  device_test_plugin(nvtx_listener nvtx_listener.cpp)
  device_test_plugin(timed_abs timed_abs.cpp)
  target_compile_options(device_timed_abs PRIVATE -O2)
  set_target_properties(device_mock_nvml PROPERTIES OUTPUT_NAME libnvidia-ml SUFFIX .so.1)
  foreach(mock device_mock_cuda device_mock_nvrtc device_mock_nvml device_nvtx_listener)
    target_include_directories(${mock} SYSTEM PRIVATE ${OPGAUGE_CUDA_INCLUDE_DIR})
    set_target_properties(${mock} PROPERTIES LIBRARY_OUTPUT_DIRECTORY mock_cuda)
  endforeach()
  set_target_properties(device_mock_cuda PROPERTIES OUTPUT_NAME libcuda SUFFIX .so.1)
  # A version that no toolkit has, and that the mock driver reports as its own.
  set_target_properties(device_mock_nvrtc PROPERTIES OUTPUT_NAME libnvrtc SUFFIX .so.99)
  target_compile_options(device_mock_cuda PRIVATE -O1)
  target_compile_definitions(device_mock_cuda PRIVATE MOCK_COMPILER="${CMAKE_CXX_COMPILER}"
    MOCK_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/plugins/cuda_on_host.hpp")
  target_link_libraries(device_mock_cuda PRIVATE ${CMAKE_DL_LIBS})
  add_test(NAME device_on_mock_cuda
           COMMAND device_tests --gtest_brief=1 --gtest_filter=Builtin*/cuda)
  set_tests_properties(device_on_mock_cuda PROPERTIES
    ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:device_mock_cuda>
    FAIL_REGULAR_EXPRESSION "SKIPPED| 0 tests")

  find_file(OPGAUGE_CUDA_STUB libcuda.so PATHS ${OPGAUGE_CUDA_INCLUDE_DIR}/..
            PATH_SUFFIXES lib64/stubs lib/stubs NO_DEFAULT_PATH)
  if(OPGAUGE_CUDA_STUB)
    target_compile_definitions(device_tests PRIVATE CUDA_STUB="${OPGAUGE_CUDA_STUB}")
  endif()
endif()
