opgauge_tests(copy DEPENDS opgauge_kernels)
