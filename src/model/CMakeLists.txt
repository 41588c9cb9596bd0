include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

opgauge_library(model COLD DEPENDS opgauge_expr opgauge_machine)
opgauge_embed(opgauge_model profiles/ascend-v35.json profiles/host.json)

# The planner runs with every copy. It is compiled apart, so that the rest can be optimised less.
set_source_files_properties(host/copy_plan.cpp host/copy_view.cpp host/counts.cpp host/host_model.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
