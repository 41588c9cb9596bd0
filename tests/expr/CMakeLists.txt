opgauge_tests(expr DEPENDS opgauge_expr)
