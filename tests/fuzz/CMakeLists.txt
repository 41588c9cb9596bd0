option(OPGAUGE_FUZZ "Build the libFuzzer targets; needs clang" OFF)
if(NOT OPGAUGE_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "OPGAUGE_FUZZ needs clang: add -DCMAKE_CXX_COMPILER=clang++")
endif()

foreach(library core expr ops cases results report model)
  target_compile_options(opgauge_${library} PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(opgauge_${library} INTERFACE -fsanitize=fuzzer-no-link)
endforeach()

add_custom_target(fuzzers)
foreach(parser expression case_file bundle shape_file npy worker_message engine_config
               engine_source result_file device_samples)
  add_executable(fuzz_${parser} fuzzer.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE OPGAUGE_FUZZED=${parser})
  target_include_directories(fuzz_${parser} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${parser} PRIVATE opgauge_cases -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()
target_link_libraries(fuzz_result_file PRIVATE opgauge_report)
target_sources(fuzz_device_samples PRIVATE ${PROJECT_SOURCE_DIR}/src/calibration/device_samples.cpp)
target_compile_options(fuzz_device_samples PRIVATE -fsanitize=fuzzer-no-link -O0)
target_link_libraries(fuzz_device_samples PRIVATE opgauge_model)
# These alone, as the worker's library would bring in every kernel.
set(worker ${PROJECT_SOURCE_DIR}/src/worker)
target_sources(fuzz_worker_message PRIVATE
  ${worker}/parent/answers.cpp ${worker}/link/channel.cpp ${worker}/link/wire.cpp)
target_compile_options(fuzz_worker_message PRIVATE -fsanitize=fuzzer-no-link -O0)
target_sources(fuzz_engine_source PRIVATE
  ${worker}/building/c_types.cpp ${worker}/building/call.cpp ${worker}/building/compiler.cpp
  ${worker}/building/shell.cpp ${worker}/building/source_text.cpp ${worker}/installation.cpp
  ${worker}/interrupt.cpp)
target_compile_options(fuzz_engine_source PRIVATE -fsanitize=fuzzer-no-link -O0)
target_link_libraries(fuzz_engine_source PRIVATE opgauge_machine ${CMAKE_DL_LIBS})
