opgauge_library(engines COLD DEPENDS opgauge_ops opgauge_kernels opgauge_device opgauge_gpu_kernels)
target_compile_definitions(opgauge_engines PUBLIC OPGAUGE_VERSION="${PROJECT_VERSION}")

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
file(GLOB device_sources CONFIGURE_DEPENDS reference_gpu/*.cl)
opgauge_embed(opgauge_engines ${device_sources})
