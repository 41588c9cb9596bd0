opgauge_tests(results DEPENDS opgauge_results)
