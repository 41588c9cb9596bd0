# Compiler settings, and the functions with which each folder declares its targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the install tree's layout, so the command finds its parts in both.
if(SKBUILD)
  set(OPGAUGE_PACKAGE_DIR .)
else()
  set(OPGAUGE_PACKAGE_DIR lib/opgauge/python/opgauge)
endif()
# The installed command must still find libraries that came from outside the system's folders.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Contraction would make generated inputs differ between machines with and without FMA.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(OPGAUGE_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 gives these for sound uses of std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(OPGAUGE_SANITIZE)
  add_compile_options(-fsanitize=${OPGAUGE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OPGAUGE_SANITIZE})
endif()

# opgauge_library(NAME [COLD] [DEPENDS target...]): the sources below this folder, as opgauge_NAME.
# COLD marks code that loops over no tensor data; it is optimised less, to build sooner.
function(opgauge_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD" "" "DEPENDS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(opgauge_${name} STATIC ${sources})
  target_include_directories(opgauge_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_libraries(opgauge_${name} PUBLIC ${arg_DEPENDS})
  set_target_properties(opgauge_${name} PROPERTIES UNITY_BUILD ${OPGAUGE_UNITY})
  if(arg_COLD AND OPGAUGE_SANITIZE)
    # Optimising instrumented JSON code takes minutes.
    target_compile_options(opgauge_${name} PRIVATE -O0)
  elseif(arg_COLD)
    target_compile_options(opgauge_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# opgauge_tests(NAME [DEPENDS target...]): the *_test.cpp files below this folder, as NAME_tests.
function(opgauge_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DEPENDS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${arg_DEPENDS} opgauge_test_main)
  target_compile_definitions(${name}_tests PRIVATE OPGAUGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${OPGAUGE_UNITY})
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()
