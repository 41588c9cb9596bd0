opgauge_tests(ops DEPENDS opgauge_ops)
