#include "cases/limits.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

std::filesystem::path without_links(const std::filesystem::path& path) {
  std::error_code error;
  auto resolved = std::filesystem::weakly_canonical(std::filesystem::current_path() / path, error);
  // A missing part hides the links after it, until ".." has removed it.
  if (!error) resolved = std::filesystem::weakly_canonical(resolved, error);
  if (error) fail("{}: cannot read: {}", path.string(), error.message());
  return resolved;
}

}  // namespace

void check_tensor_limits(const Layout& layout) {
  const std::size_t rank = layout.shape.size();
  if (rank > max_rank) fail("the rank is {}, and the limit is {}", rank, max_rank);
  if (!layout.strides.empty() && layout.strides.size() != rank) {
    fail("shape {} needs {} strides, not {}", format_shape(layout.shape), rank,
         layout.strides.size());
  }
  const std::int64_t count = std::max(element_count(layout.shape), footprint_of(layout).elements);
  const double bytes = static_cast<double>(count) * static_cast<double>(size_of(layout.dtype));
  if (bytes > max_tensor_bytes) {
    fail("{} {} takes {}, and the limit for one tensor is {}; use a smaller shape",
         name_of(layout.dtype), format_shape(layout.shape), format_bytes(bytes),
         format_bytes(max_tensor_bytes));
  }
}

bool shape_fits(const Shape& shape, const Shape& pattern) {
  return std::equal(shape.begin(), shape.end(), pattern.begin(), pattern.end(),
                    [](std::int64_t extent, std::int64_t wanted) {
                      return extent == wanted || wanted == unknown_extent;
                    });
}

bool lies_below(const std::filesystem::path& folder, const std::filesystem::path& file) {
  const auto relative = without_links(file).lexically_relative(without_links(folder));
  return !relative.empty() && *relative.begin() != "..";
}

std::filesystem::path confined_to(const std::filesystem::path& folder,
                                  const std::filesystem::path& file) {
  if (lies_below(folder, file)) return without_links(file);
  fail("{} lies outside the suite's folder, {}; move it there, or name a folder that holds both",
       file.string(), without_links(folder).string());
}

}  // namespace opgauge
