opgauge_tests(cases DEPENDS opgauge_cases)
