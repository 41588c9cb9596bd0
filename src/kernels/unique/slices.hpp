// Unique along an axis. Slices are grouped by a key packed from their leading elements, and read
// in full only where keys tie.
#pragma once

#include <variant>

#include "kernels/unique/groups.hpp"
#include "opgauge/unique.hpp"

namespace opgauge::kernels {

struct Extent {
  size_t size = 1;
  int64_t stride = 0;  // in bytes

  int64_t offset(size_t i) const { return static_cast<int64_t>(i) * stride; }
};

// The input as [outer, axis, inner]. A position counts through a slice in row-major order.
struct Slices {
  const std::byte* data;
  DType dtype;
  Extent outer, axis, inner;

  size_t count() const { return axis.size; }
  size_t length() const { return outer.size * inner.size; }
  const std::byte* address(size_t slice, size_t position) const {
    if (outer.size == 1) return data + axis.offset(slice) + inner.offset(position);
    return data + axis.offset(slice) + outer.offset(position / inner.size) +
           inner.offset(position % inner.size);
  }
  // Whether the slices follow one another within 4 GiB.
  bool has_narrow_offsets() const { return axis.stride > 0 && axis.offset(count()) >> 32 == 0; }
  // The elements at one position of every slice.
  template <class Key>
  Keys<Key> column(size_t position) const {
    return {address(0, position), dtype, axis.stride, count()};
  }
};

// Returns the number of elements. Throws std::invalid_argument for a bad argument.
size_t check_unique_input(const TensorView& input, const UniqueOptions& options);

// Axes [begin, end) count the slices. Nothing if one stride cannot step through each of the three.
std::optional<Slices> as_slices(const TensorView& input, size_t begin, size_t end);

// One position's part of a packed key: (key - low) >> dropped, in `bits` bits.
struct Field {
  int64_t low;
  int bits;
  int dropped;
};

// The keys hold positions from `begin`, one for each field, after any earlier group number.
struct PackedSlices {
  std::vector<Field> fields;
  size_t end;  // slices with equal keys are equal before this position
  std::variant<Array<int32_t>, Array<int64_t>> keys;
};

// `earlier` may be null, or groups with an inverse, whose members are equal before `begin`.
PackedSlices pack_slices(const Slices& slices, size_t begin, const Groups* earlier, int threads);

// The dense values of slices that were packed whole and without loss: integers alone.
template <class Key>
Buffer unpack_slices(const Slices& slices, const std::vector<Field>& fields, const Array<Key>& keys,
                     int threads);

// The dense values of the slices at `index`.
Buffer gather_slices(const Slices& slices, const Array<int64_t>& index, int threads);

// The first position from `begin` at which two slices differ in value, or their length.
size_t find_mismatch(const Slices& slices, size_t a, size_t b, size_t begin);

// The same for each slice and the first of its group. Needs the index and the inverse.
Array<int64_t> find_mismatches(const Slices& slices, const Groups& groups, size_t begin,
                               int threads);

// Splits groups into those of equal slices, in order. Updates only the size and the inverse.
void split_ties(const Slices& slices, Groups& groups, const Array<int64_t>& mismatches,
                int threads);

struct SliceGroups : Groups {
  Buffer values;  // null unless they came for free; then the index may be missing
};

// For at least one slice, of at least one element. Ascending.
SliceGroups group_slices(const Slices& slices, const Request& request);

// The same, but each run of equal neighbours is a group. With the values and the index.
SliceGroups group_consecutive(const Slices& slices, const Request& request, bool equal_nan);

}  // namespace opgauge::kernels
