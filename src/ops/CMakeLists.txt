opgauge_library(ops DEPENDS opgauge_core)
