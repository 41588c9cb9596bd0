opgauge_library(report COLD DEPENDS opgauge_results)

# The HTML report carries its own style and scripts, so they are compiled in.
function(read_page_files variable)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ page/${file} contents)
    string(APPEND text "${contents}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
read_page_files(style report.css)
read_page_files(library elements.js charts.js)
read_page_files(report failures.js tuning.js report.js)
read_page_files(history history.js)
file(CONFIGURE OUTPUT page_assets.hpp @ONLY CONTENT [[
#pragma once
namespace opgauge::report {
constexpr const char* page_style = R"asset(@style@)asset";
constexpr const char* page_library = R"asset(@library@)asset";
constexpr const char* report_script = R"asset(@report@)asset";
constexpr const char* history_script = R"asset(@history@)asset";
}
]])
target_include_directories(opgauge_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
