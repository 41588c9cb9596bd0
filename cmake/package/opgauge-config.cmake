# find_package(opgauge [COMPONENTS kernels]) gives:
#   opgauge::engine    the plugin ABI's header; nothing to link
#   opgauge::opgauge   the command
#   opgauge::kernels   Unique and strided copy, if the libraries that they use are installed
#   opgauge_add_engine_tests()

include(${CMAKE_CURRENT_LIST_DIR}/opgauge-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/engine_tests.cmake)

get_property(_opgauge_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
set(_opgauge_missing "")
if(CXX IN_LIST _opgauge_languages)
  foreach(_opgauge_package Threads hwy TBB fmt nlohmann_json)
    find_package(${_opgauge_package} QUIET)
    if(NOT ${_opgauge_package}_FOUND)
      list(APPEND _opgauge_missing "the package ${_opgauge_package}")
    endif()
  endforeach()
else()
  set(_opgauge_missing "the CXX language in project()")
endif()
if(NOT _opgauge_missing)
  include(${CMAKE_CURRENT_LIST_DIR}/opgauge-kernels-targets.cmake)
  set(opgauge_kernels_FOUND TRUE)
endif()

foreach(_opgauge_component IN LISTS opgauge_FIND_COMPONENTS)
  if(opgauge_FIND_REQUIRED_${_opgauge_component} AND NOT opgauge_${_opgauge_component}_FOUND)
    set(opgauge_FOUND FALSE)
    if(_opgauge_component STREQUAL "kernels")
      list(JOIN _opgauge_missing ", " _opgauge_missing)
      set(opgauge_NOT_FOUND_MESSAGE "opgauge::kernels needs ${_opgauge_missing}")
    else()
      set(opgauge_NOT_FOUND_MESSAGE "opgauge has no component '${_opgauge_component}', only 'kernels'")
    endif()
  endif()
endforeach()
