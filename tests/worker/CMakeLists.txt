find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT DLPACK_INCLUDE_DIR)
  opgauge_missing("DLPack's header, for the tests" libdlpack-dev dlpack)
endif()

opgauge_tests(worker DEPENDS opgauge_worker)
target_include_directories(worker_tests SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
