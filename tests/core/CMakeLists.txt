opgauge_tests(core DEPENDS opgauge_core)
