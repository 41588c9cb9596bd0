opgauge_library(expr COLD DEPENDS opgauge_core)
