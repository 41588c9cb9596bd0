# cmake -DEXIT=code -DPRINTS=regex -P check_run.cmake -- COMMAND...
# Passes if the command exits with that code and its output matches. CTest's own properties can
# demand either, but not both.

set(command "")
set(is_command FALSE)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE ${last})
  if(is_command)
    list(APPEND command "${CMAKE_ARGV${index}}")
  elseif(CMAKE_ARGV${index} STREQUAL "--")
    set(is_command TRUE)
  endif()
endforeach()

execute_process(COMMAND ${command} RESULT_VARIABLE code OUTPUT_VARIABLE output
                ERROR_VARIABLE output ECHO_OUTPUT_VARIABLE ECHO_ERROR_VARIABLE)
if(NOT code STREQUAL EXIT)
  message(FATAL_ERROR "opgauge ended with '${code}', not ${EXIT}")
endif()
if(NOT output MATCHES "${PRINTS}")
  message(FATAL_ERROR "opgauge printed nothing that matches '${PRINTS}'")
endif()
