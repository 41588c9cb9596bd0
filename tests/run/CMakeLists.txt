opgauge_tests(run DEPENDS opgauge_run)
