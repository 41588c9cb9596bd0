opgauge_library(cli DEPENDS opgauge_run opgauge_report opgauge_calibration opgauge_starter CLI11::CLI11)
# Nothing here is worth the half minute that optimising CLI11 takes.
target_compile_options(opgauge_cli PRIVATE -O0)
# The linker keeps the first copy of each template that it meets. With these objects ahead, the
# messages of every case go through optimised JSON and string code.
target_link_libraries(opgauge_cli INTERFACE $<TARGET_OBJECTS:opgauge_worker>)

add_executable(opgauge main.cpp)
target_link_libraries(opgauge PRIVATE opgauge_cli)
set_target_properties(opgauge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS opgauge EXPORT opgauge-targets DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/opgauge)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/cases ${PROJECT_BINARY_DIR}/share/opgauge/cases SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cases DESTINATION share/opgauge)
