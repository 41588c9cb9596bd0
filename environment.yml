# All that builds opgauge and its C++ tests, with no Debian package. `make test-conda` checks it.
name: opgauge
channels:
  - conda-forge
dependencies:
  - gcc_linux-64=16.2.0
  - gxx_linux-64=16.2.0
  - cmake=4.4.4
  - ninja=1.13.2

  - cli11=2.7.2
  - eigen=5.0.1
  - fmt=12.2.0
  - libhwy=1.4.0
  - nlohmann_json=3.12.0
  - simdjson=4.6.11
  - tbb-devel=2022.3.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  - yaml-cpp=0.8.0

  # OpenCL, with a driver that runs on the CPU.
  - ocl-icd=2.3.4
  - opencl-headers=2025.06.13
  - pocl-cpu=7.1

  - python=3.13.16
  - ml_dtypes=0.5.4
  - nanobind=2.12.0
  - numpy=2.5.4

  # For the tests.
  - dlpack=1.3
  - gmock=1.17.0
  - gtest=1.17.0
