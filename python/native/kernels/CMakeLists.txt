if(NOT COMMAND nanobind_add_module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
  if(NOT nanobind_FOUND)
    message(FATAL_ERROR "opgauge needs nanobind (or -DOPGAUGE_PYTHON=OFF). Install it with:\n"
                        "  ${Python_EXECUTABLE} -m pip install nanobind")
  endif()
endif()

# A module built with the headers of NumPy 2 also runs with NumPy 1.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
                OUTPUT_VARIABLE numpy_headers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${numpy_headers}/numpy/npy_2_compat.h")
  message(FATAL_ERROR "opgauge needs NumPy 2 to build (or -DOPGAUGE_PYTHON=OFF). Install it with:\n"
                      "  ${Python_EXECUTABLE} -m pip install 'numpy>=2'")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_kernels STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_include_directories(_kernels SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(_kernels PRIVATE opgauge_kernels opgauge_gpu_kernels)
set_target_properties(_kernels PROPERTIES UNITY_BUILD ${OPGAUGE_UNITY})
install(TARGETS _kernels LIBRARY DESTINATION ${OPGAUGE_PACKAGE_DIR})
