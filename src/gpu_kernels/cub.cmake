# The library opgauge_cub, where there is an nvcc that takes the host's compiler. CMake's own CUDA
# language would hand nvcc the project's GCC flags, and clang-tidy the CUDA source.

# The sanitizers cannot see into device code, so their builds save the time.
option(OPGAUGE_CUB "Sort with CUB on CUDA devices, if nvcc is found" ON)
if(OPGAUGE_CUB AND OPGAUGE_CUDA AND OPGAUGE_CUDA_INCLUDE_DIR AND NOT OPGAUGE_SANITIZE)
  find_program(OPGAUGE_NVCC nvcc HINTS ${OPGAUGE_CUDA_INCLUDE_DIR}/../bin)
  # The static runtime loads the driver when it is first used, so the program starts without one.
  find_library(OPGAUGE_CUDART cudart_static HINTS ${OPGAUGE_CUDA_INCLUDE_DIR}/..
               PATH_SUFFIXES lib64 lib)
  set(OPGAUGE_NVCC_FLAGS -ccbin ${CMAKE_CXX_COMPILER} -std=c++17 -O1 -DNDEBUG -DNVTX_DISABLE
      -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
      -gencode=arch=compute_90,code=compute_90 -Xcompiler=-fPIC,-fvisibility=hidden
      CACHE INTERNAL "")
  if(OPGAUGE_NVCC AND OPGAUGE_CUDART AND NOT OPGAUGE_NVCC_WORKS)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.cu "#include <cub/version.cuh>\n")
    execute_process(COMMAND ${OPGAUGE_NVCC} ${OPGAUGE_NVCC_FLAGS} -M probe.cu
                    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                    RESULT_VARIABLE status ERROR_VARIABLE complaint OUTPUT_QUIET)
    if(status EQUAL 0)
      set(OPGAUGE_NVCC_WORKS ON CACHE INTERNAL "")
    else()
      message(STATUS "${OPGAUGE_NVCC} cannot be used: ${complaint}")
    endif()
  endif()
else()
  unset(OPGAUGE_NVCC_WORKS CACHE)
endif()

if(OPGAUGE_NVCC_WORKS)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/sort/cub.cu)
  add_custom_command(OUTPUT cub.cu.o DEPENDS ${source} DEPFILE cub.cu.d VERBATIM
    COMMENT "Building CUDA object cub.cu.o"
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${OPGAUGE_NVCC} ${OPGAUGE_NVCC_FLAGS}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
            -MD -MF cub.cu.d -c ${source} -o cub.cu.o)
  add_library(opgauge_cub STATIC ${CMAKE_CURRENT_BINARY_DIR}/cub.cu.o)
  set_target_properties(opgauge_cub PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(opgauge_cub PUBLIC ${OPGAUGE_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
else()
  message(STATUS "Building without CUB; CUDA devices will sort with opgauge's own kernels")
endif()
