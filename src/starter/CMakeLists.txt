opgauge_library(starter COLD DEPENDS opgauge_cases)

foreach(folder templates schemas)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/opgauge)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/opgauge/${folder}
       SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION share/opgauge)
endforeach()
