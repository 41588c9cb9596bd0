opgauge_tests(reference_gpu DEPENDS opgauge_verify opgauge_worker)

# PoCL's compiler leaks, which must not fail a sanitizer build.
set_tests_properties(reference_gpu PROPERTIES
  ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/device/driver_leaks.txt)
