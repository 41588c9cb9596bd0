# The CMake package that other projects find, and the check that travels with an installation.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/opgauge)

add_library(opgauge_engine_header INTERFACE)
target_include_directories(opgauge_engine_header INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(opgauge_engine_header PROPERTIES EXPORT_NAME engine)
add_library(opgauge::engine ALIAS opgauge_engine_header)
install(DIRECTORY include/opgauge DESTINATION include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
install(TARGETS opgauge_engine_header EXPORT opgauge-targets)
install(EXPORT opgauge-targets NAMESPACE opgauge:: DESTINATION ${package_dir})

# A set of its own, so that a plugin's author needs none of the libraries behind the kernels.
target_link_libraries(opgauge_kernels PUBLIC opgauge_engine_header)
target_compile_features(opgauge_kernels INTERFACE cxx_std_20)
set_target_properties(opgauge_kernels PROPERTIES EXPORT_NAME kernels)
add_library(opgauge::kernels ALIAS opgauge_kernels)
install(TARGETS opgauge_kernels opgauge_model opgauge_expr opgauge_machine opgauge_core
        EXPORT opgauge-kernels-targets ARCHIVE DESTINATION lib/opgauge)
install(EXPORT opgauge-kernels-targets NAMESPACE opgauge:: DESTINATION ${package_dir})

write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/opgauge-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
if(OPGAUGE_CPUINFO AND CPUINFO_INCLUDE_DIR AND CPUINFO_LIBRARY)
  set(linked_cpuinfo ${CPUINFO_LIBRARY})
endif()
configure_file(cmake/opgauge-config.cmake.in package/opgauge-config.cmake @ONLY)
install(DIRECTORY cmake/package/ ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

include(cmake/package/engine_tests.cmake)
_opgauge_begin_tests(opgauge share/opgauge/tests)
_opgauge_add_test(reference_benchmark_refusal LABELS quick
  EXIT 1 PRINTS "--benchmark-reference.*--skip-graph-validation"
  ARGUMENTS test --benchmark-reference --skip-graph-validation)
_opgauge_install_tests()
