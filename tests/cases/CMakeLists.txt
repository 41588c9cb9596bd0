opgauge_tests(cases DEPENDS opgauge_cases)
# Every file has the same heavy headers, so one unit is quicker even while editing.
set_target_properties(cases_tests PROPERTIES UNITY_BUILD ON)
