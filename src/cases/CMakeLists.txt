opgauge_library(cases COLD DEPENDS opgauge_core opgauge_expr opgauge_machine opgauge_ops)

# The generators do loop over tensor data, so they are optimised more.
file(GLOB generators fill/*.cpp)
set_source_files_properties(${generators} PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)

find_package(Iconv REQUIRED)
opgauge_require(yaml-cpp 0.7 libyaml-cpp-dev yaml-cpp)
# The target has a namespace since 0.8.
target_link_libraries(opgauge_cases PRIVATE Iconv::Iconv tomlplusplus::tomlplusplus
                      $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
