opgauge_library(engines COLD DEPENDS opgauge_ops opgauge_kernels opgauge_device)
target_compile_definitions(opgauge_engines PUBLIC OPGAUGE_VERSION="${PROJECT_VERSION}")
