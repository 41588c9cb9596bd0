opgauge_library(report COLD DEPENDS opgauge_results)

# The HTML report carries its own style and scripts, so they are compiled in.
set(page_files report.css elements.js charts.js failures.js report.js)
list(TRANSFORM page_files PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(style "")
set(script "")
foreach(file IN LISTS page_files)
  file(READ ${file} contents)
  if(file MATCHES "css$")
    string(APPEND style "${contents}")
  else()
    string(APPEND script "${contents}")
  endif()
endforeach()
file(CONFIGURE OUTPUT page_assets.hpp @ONLY CONTENT [[
#pragma once
namespace opgauge::report {
constexpr const char* page_style = R"asset(@style@)asset";
constexpr const char* page_script = R"asset(@script@)asset";
}
]])
target_include_directories(opgauge_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
