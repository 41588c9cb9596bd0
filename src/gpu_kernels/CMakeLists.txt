include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
include(cub.cmake)

opgauge_library(gpu_kernels COLD DEPENDS opgauge_device opgauge_kernels)
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS *.cl)
opgauge_embed(opgauge_gpu_kernels ${device_sources})

if(TARGET opgauge_cub)
  target_link_libraries(opgauge_gpu_kernels PRIVATE opgauge_cub)
  target_compile_definitions(opgauge_gpu_kernels PRIVATE OPGAUGE_WITH_CUB)
endif()
