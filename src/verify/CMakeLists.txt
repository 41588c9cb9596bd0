opgauge_library(verify DEPENDS opgauge_ops)
