// Fits the NDDMA model to measurements from a device.
#pragma once

#include <filesystem>

#include "calibration/least_squares.hpp"
#include "opgauge/model.hpp"

namespace opgauge::calibration {

struct DeviceSample {
  model::Copy copy;
  double cycles = 0;
  std::size_t line = 0;
};

// A CSV file with the columns dtype, dims, src_strides, dst_strides, cores and cycles, and
// optionally full and tile. Throws Error with the line and the cause.
std::vector<DeviceSample> read_device_samples(const std::filesystem::path& path);

struct DeviceFit {
  model::Profile profile;  // fitted to all samples; sizes with none keep their coefficients
  std::vector<int> fitted_widths;
  ErrorSummary before;  // of the starting profile
  ErrorSummary unseen;  // of each fifth of the samples, by a fit to the other four
};

// Throws Error for a sample that the model does not cover, or if there are too few.
DeviceFit fit_device_profile(const std::vector<DeviceSample>& samples, const model::Profile& start);

}  // namespace opgauge::calibration
