opgauge_tests(machine DEPENDS opgauge_machine)
