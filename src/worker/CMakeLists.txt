find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  opgauge_missing("xxHash 0.8 or later" libxxhash-dev xxhash)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

opgauge_library(worker COLD
                DEPENDS opgauge_engines opgauge_device opgauge_expr opgauge_machine ${CMAKE_DL_LIBS})
opgauge_embed(opgauge_worker building/openmp_order.h)
target_include_directories(opgauge_worker SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Hashing loops over tensor data.
set_source_files_properties(digest.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
