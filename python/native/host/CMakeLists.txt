# Built on Python's stable ABI, so that it loads in whichever interpreter --python names.
Python_add_library(opgauge_host MODULE module.cpp python_engine.cpp)
target_link_libraries(opgauge_host PRIVATE opgauge_cli)
target_compile_definitions(opgauge_host PRIVATE Py_LIMITED_API=0x03090000)
target_compile_options(opgauge_host PRIVATE -O1)
set_target_properties(opgauge_host PROPERTIES
  OUTPUT_NAME _host PREFIX "" SUFFIX .abi3.so UNITY_BUILD ${OPGAUGE_UNITY})
install(TARGETS opgauge_host DESTINATION ${OPGAUGE_PACKAGE_DIR})
add_dependencies(opgauge opgauge_host)
