# opgauge_embed(TARGET FILE...): lets TARGET's sources say `#include "NAME.cl.inc"` where they want
# the text of NAME.cl as a string literal.
function(opgauge_embed target)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${name}.inc @ONLY
         CONTENT "R\"embedded(#line 1 \"@name@\"\n@text@)embedded\"\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
