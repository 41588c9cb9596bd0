if(NOT OPGAUGE_PYTHON)
  return()
endif()

# The build tree's package links to the sources, so an edit needs no rebuild.
set(package ${PROJECT_BINARY_DIR}/${OPGAUGE_PACKAGE_DIR})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opgauge opgauge/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opgauge/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
install(DIRECTORY opgauge/ DESTINATION ${OPGAUGE_PACKAGE_DIR} PATTERN __pycache__ EXCLUDE)

# pip would write these. With them pytest finds the plugin wherever Python finds the package.
if(NOT SKBUILD)
  set(metadata ${OPGAUGE_PACKAGE_DIR}.dist-info)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${metadata}/METADATA
       CONTENT "Metadata-Version: 2.1\nName: opgauge\nVersion: ${PROJECT_VERSION}\n")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${metadata}/entry_points.txt
       CONTENT "[pytest11]\nopgauge.pytest_plugin = opgauge.pytest_plugin\n")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/${metadata}/ DESTINATION ${metadata})
endif()

# One folder for each extension module.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS native/*/CMakeLists.txt)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
