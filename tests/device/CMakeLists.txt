opgauge_tests(device DEPENDS opgauge_device)
