opgauge_tests(gpu_kernels DEPENDS opgauge_gpu_kernels)

# PoCL's compiler leaks, which must not fail a sanitizer build.
set_tests_properties(gpu_kernels PROPERTIES
  ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/device/driver_leaks.txt)

# The mock switches stacks, which the sanitizers cannot follow. It is too slow for large inputs.
if(TARGET device_mock_cuda AND NOT OPGAUGE_SANITIZE)
  add_test(NAME gpu_kernels_on_mock_cuda
           COMMAND gpu_kernels_tests --gtest_brief=1 --gtest_filter=*/cuda-*.Large*:*.Sorts*)
  set_tests_properties(gpu_kernels_on_mock_cuda PROPERTIES
    ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:device_mock_cuda>
    FAIL_REGULAR_EXPRESSION "SKIPPED| 0 tests")
endif()
