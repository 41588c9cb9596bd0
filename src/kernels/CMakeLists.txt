opgauge_require(TBB 2021.5 libtbb-dev tbb-devel)

opgauge_library(kernels DEPENDS hwy::hwy TBB::tbb Threads::Threads)
target_link_libraries(opgauge_kernels PUBLIC opgauge_model opgauge_machine)

# A file named *_simd.cpp includes itself once for each of Highway's targets, so it stands alone.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS *_simd.cpp)
set_source_files_properties(${simd_sources} thread_pool.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Many loops leave the vectors to the compiler, which GCC's -O2 does not allow.
target_compile_options(opgauge_kernels PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)

if(OPGAUGE_SANITIZE MATCHES thread)
  set_source_files_properties(thread_pool.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS OPGAUGE_THREAD_SANITIZER)
endif()

# In a unity build GCC takes each source for a header, and warns of its file-local types.
target_compile_options(opgauge_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
