opgauge_library(run COLD DEPENDS opgauge_cases opgauge_verify opgauge_worker)
