opgauge_tests(kernels DEPENDS opgauge_kernels)
# The oracles loop over every element, and take many times longer without optimisation.
target_compile_options(kernels_tests PRIVATE -O1)
