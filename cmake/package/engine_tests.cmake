# opgauge_add_engine_tests(TARGET plugin CASES path... [ENGINE name] [CONFIG file.toml]
#                          [TIERS tier...] [BENCHMARK_REFERENCE_SMOKE_FILTER glob]
#                          [INSTALL_DESTINATION folder])
#
# Registers one CTest entry for each tier, labelled with it. Installing copies the plugin, the cases
# and the configuration to INSTALL_DESTINATION, with a CTest file that runs them from there.
function(opgauge_add_engine_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg ""
    "TARGET;ENGINE;CONFIG;BENCHMARK_REFERENCE_SMOKE_FILTER;INSTALL_DESTINATION" "CASES;TIERS")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "opgauge_add_engine_tests: unknown or without a value: "
                        "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT TARGET "${arg_TARGET}" OR NOT arg_CASES)
    message(FATAL_ERROR "opgauge_add_engine_tests needs TARGET, the plugin's target, and CASES")
  endif()

  set(name ${arg_TARGET})
  if(arg_ENGINE)
    string(MAKE_C_IDENTIFIER "${arg_TARGET}_${arg_ENGINE}" name)
  endif()
  if(NOT arg_TIERS)
    set(arg_TIERS quick standard comprehensive full)
  endif()
  if(NOT arg_INSTALL_DESTINATION)
    set(arg_INSTALL_DESTINATION libexec/opgauge-tests/${name})
  endif()

  _opgauge_begin_tests(opgauge::opgauge ${arg_INSTALL_DESTINATION})
  install(TARGETS ${arg_TARGET} LIBRARY DESTINATION ${arg_INSTALL_DESTINATION})
  set(built test --test-article $<TARGET_FILE:${arg_TARGET}>)
  set(installed test --test-article ./$<TARGET_FILE_NAME:${arg_TARGET}>)
  if(arg_ENGINE)
    list(APPEND built --test-engine ${arg_ENGINE})
    list(APPEND installed --test-engine ${arg_ENGINE})
  endif()
  if(arg_CONFIG)
    list(APPEND built --test-config)
    list(APPEND installed --test-config)
    _opgauge_append_path(${arg_CONFIG} config)
  endif()
  set(index 0)
  foreach(path IN LISTS arg_CASES)
    # A folder for each, since two paths may end in the same name.
    _opgauge_append_path(${path} cases/${index})
    math(EXPR index "${index} + 1")
  endforeach()

  foreach(tier IN LISTS arg_TIERS)
    _opgauge_add_test(${name}_${tier} LABELS ${tier}
      ARGUMENTS ${built} --tier ${tier} INSTALLED_ARGUMENTS ${installed} --tier ${tier})
  endforeach()
  if(DEFINED arg_BENCHMARK_REFERENCE_SMOKE_FILTER)
    set(smoke --benchmark-reference "--gtest_filter=${arg_BENCHMARK_REFERENCE_SMOKE_FILTER}")
    _opgauge_add_test(${name}_reference_benchmark_smoke LABELS reference_benchmark
      EXIT 0 PRINTS "REFERENCE BENCHMARK SUMMARY.*measured=[1-9]"
      ARGUMENTS ${built} ${smoke} INSTALLED_ARGUMENTS ${installed} ${smoke})
  endif()
  _opgauge_install_tests()
endfunction()

# The rest is private. These functions share their caller's variables: _command, _destination and
# _script (the text of the installed CTest file).

function(_opgauge_begin_tests command destination)
  if(IS_ABSOLUTE ${destination})
    set(to_prefix ${CMAKE_INSTALL_PREFIX})
  else()
    file(RELATIVE_PATH to_prefix "/${destination}" /)
    set(to_prefix "\${CMAKE_CURRENT_LIST_DIR}/${to_prefix}")
  endif()
  set(_command $<TARGET_FILE:${command}> PARENT_SCOPE)
  set(_destination ${destination} PARENT_SCOPE)
  # The tree may be moved, or copied to a machine where opgauge is somewhere else.
  set(_script "set(opgauge \"${to_prefix}/bin/opgauge\")
if(NOT EXISTS \"\${opgauge}\")
  set(opgauge \"$<TARGET_FILE:${command}>\")
endif()
if(NOT EXISTS \"\${opgauge}\")
  set(opgauge opgauge)
endif()
" PARENT_SCOPE)
endfunction()

# Installs a file or a folder, and appends its two places to `built` and `installed`.
function(_opgauge_append_path path folder)
  get_filename_component(path "${path}" ABSOLUTE)
  get_filename_component(leaf "${path}" NAME)
  if(IS_DIRECTORY "${path}")
    install(DIRECTORY "${path}" DESTINATION ${_destination}/${folder})
  elseif(EXISTS "${path}")
    # A case file's claims, metadata and blobs share its stem.
    get_filename_component(stem "${path}" NAME_WLE)
    get_filename_component(parent "${path}" DIRECTORY)
    file(GLOB sidecars LIST_DIRECTORIES FALSE "${parent}/${stem}.*.json" "${parent}/${stem}.*.bin")
    install(FILES "${path}" ${sidecars} DESTINATION ${_destination}/${folder})
  else()
    message(FATAL_ERROR "opgauge_add_engine_tests: ${path} does not exist")
  endif()
  set(built ${built} "${path}" PARENT_SCOPE)
  set(installed ${installed} "${folder}/${leaf}" PARENT_SCOPE)
endfunction()

function(_opgauge_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABELS;EXIT;PRINTS" "ARGUMENTS;INSTALLED_ARGUMENTS")
  if(NOT test_INSTALLED_ARGUMENTS)
    set(test_INSTALLED_ARGUMENTS ${test_ARGUMENTS})
  endif()
  set(check "")
  set(line "")
  if(DEFINED test_PRINTS)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_run.cmake)
    set(check ${CMAKE_COMMAND} -DEXIT=${test_EXIT} "-DPRINTS=${test_PRINTS}" -P ${script} --)
    set(line "cmake -DEXIT=${test_EXIT} [==[-DPRINTS=${test_PRINTS}]==] -P check_run.cmake -- ")
    install(FILES ${script} DESTINATION ${_destination})
  endif()
  add_test(NAME ${name} COMMAND ${check} ${_command} ${test_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS ${test_LABELS})

  list(JOIN test_INSTALLED_ARGUMENTS "]==] [==[" arguments)
  string(APPEND _script "add_test(${name} ${line}\"\${opgauge}\" [==[${arguments}]==])\n"
                        "set_tests_properties(${name} PROPERTIES LABELS ${test_LABELS})\n")
  set(_script "${_script}" PARENT_SCOPE)
endfunction()

function(_opgauge_install_tests)
  string(MAKE_C_IDENTIFIER ${_destination} key)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/installed_tests/${key}/$<CONFIG>/CTestTestfile.cmake)
  file(GENERATE OUTPUT ${file} CONTENT "${_script}")
  install(FILES ${file} DESTINATION ${_destination})
endfunction()
