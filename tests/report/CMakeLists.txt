opgauge_tests(report DEPENDS opgauge_report)
