# The folders before this one have found nanobind.
nanobind_add_module(_testing STABLE_ABI NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(_testing PRIVATE opgauge_run opgauge_report)
install(TARGETS _testing LIBRARY DESTINATION ${OPGAUGE_PACKAGE_DIR})
