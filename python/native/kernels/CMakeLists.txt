if(NOT COMMAND nanobind_add_module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
  if(NOT nanobind_FOUND)
    message(FATAL_ERROR "opgauge needs nanobind (or -DOPGAUGE_PYTHON=OFF). Install it with:\n"
                        "  ${Python_EXECUTABLE} -m pip install nanobind")
  endif()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_kernels NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_kernels PRIVATE opgauge_kernels)
set_target_properties(_kernels PROPERTIES UNITY_BUILD ${OPGAUGE_UNITY})
install(TARGETS _kernels LIBRARY DESTINATION ${OPGAUGE_PACKAGE_DIR})
