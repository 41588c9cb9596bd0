find_path(EIGEN_INCLUDE_DIR unsupported/Eigen/LevenbergMarquardt PATH_SUFFIXES eigen3)
if(NOT EIGEN_INCLUDE_DIR)
  opgauge_missing("Eigen 3.4 or later" libeigen3-dev eigen)
endif()

opgauge_library(calibration COLD DEPENDS opgauge_kernels opgauge_model)
target_include_directories(opgauge_calibration SYSTEM PRIVATE ${EIGEN_INCLUDE_DIR})
