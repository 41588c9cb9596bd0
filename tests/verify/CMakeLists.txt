opgauge_tests(verify DEPENDS opgauge_verify)
