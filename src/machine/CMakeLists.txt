opgauge_library(machine DEPENDS opgauge_core hwy::hwy)
# Highway includes this file once per instruction set, so it cannot share a unit.
set_source_files_properties(roof_loops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Debian's cpuinfo has no CMake version file, so it is found by its files.
option(OPGAUGE_CPUINFO "Use cpuinfo, if installed, as a second opinion on CPU features" ON)
if(OPGAUGE_CPUINFO)
  find_path(CPUINFO_INCLUDE_DIR cpuinfo.h)
  find_library(CPUINFO_LIBRARY cpuinfo)
  if(CPUINFO_INCLUDE_DIR AND CPUINFO_LIBRARY)
    target_compile_definitions(opgauge_machine PRIVATE OPGAUGE_HAS_CPUINFO)
    target_include_directories(opgauge_machine SYSTEM PRIVATE ${CPUINFO_INCLUDE_DIR})
    target_link_libraries(opgauge_machine PRIVATE ${CPUINFO_LIBRARY})
  endif()
endif()
