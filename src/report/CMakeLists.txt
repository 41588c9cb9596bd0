opgauge_library(report COLD DEPENDS opgauge_core)
