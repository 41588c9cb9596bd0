opgauge_library(device COLD DEPENDS opgauge_core ${CMAKE_DL_LIBS})
