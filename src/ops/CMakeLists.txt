include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

opgauge_library(ops DEPENDS opgauge_core)
opgauge_embed(opgauge_ops onnx_schemas.json)
# As one unit it would keep one core busy for a minute. References need no vectoriser's time.
set_target_properties(opgauge_ops PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
if(NOT OPGAUGE_SANITIZE)
  target_compile_options(opgauge_ops PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
