opgauge_tests(device DEPENDS opgauge_device)

if(OPGAUGE_CUDA AND OPGAUGE_CUDA_INCLUDE_DIR)
  find_file(OPGAUGE_CUDA_STUB libcuda.so PATHS ${OPGAUGE_CUDA_INCLUDE_DIR}/..
            PATH_SUFFIXES lib64/stubs lib/stubs NO_DEFAULT_PATH)
  if(OPGAUGE_CUDA_STUB)
    target_compile_definitions(device_tests PRIVATE CUDA_STUB="${OPGAUGE_CUDA_STUB}")
  endif()
endif()
