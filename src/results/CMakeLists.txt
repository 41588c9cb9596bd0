# With no version, because simdjson's package file accepts none but its own minor version.
opgauge_require(simdjson "" libsimdjson-dev simdjson)

opgauge_library(results COLD DEPENDS opgauge_core)
target_link_libraries(opgauge_results PRIVATE simdjson::simdjson)
