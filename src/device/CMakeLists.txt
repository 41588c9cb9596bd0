include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

opgauge_library(device COLD DEPENDS opgauge_core ${CMAKE_DL_LIBS})
opgauge_embed(opgauge_device compare.cl dialect.cl digest.cl groups.cl roofs.cl view.cl)

# Only headers are looked for. The libraries are loaded at run time, and linking CUDA's stub would
# leave a program that cannot start without a driver.
option(OPGAUGE_OPENCL "Support OpenCL devices, if the headers are found" ON)
option(OPGAUGE_CUDA "Support CUDA devices, if the headers are found" ON)
find_path(OPGAUGE_OPENCL_INCLUDE_DIR CL/cl.h)
find_path(OPGAUGE_CUDA_INCLUDE_DIR nvrtc.h
          HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include)
foreach(api OPENCL CUDA)
  if(OPGAUGE_${api} AND OPGAUGE_${api}_INCLUDE_DIR)
    target_include_directories(opgauge_device SYSTEM PRIVATE ${OPGAUGE_${api}_INCLUDE_DIR})
    target_compile_definitions(opgauge_device PRIVATE OPGAUGE_WITH_${api})
  else()
    message(STATUS "Building without ${api} devices")
  endif()
endforeach()
