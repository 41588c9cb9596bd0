// From an index that counts through several axes to an offset in bytes.
#pragma once

#include <algorithm>
#include <optional>

#include "model/host/copy_plan.hpp"

namespace opgauge::kernels {

using model::CopyAxis;

struct IndexRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// Axes that are counted through as one, innermost first.
class AxisGroup {
 public:
  AxisGroup(const model::CopyView& view, const std::uint8_t* order, int rank)
      : axes_(view.axes.data()), order_(order), rank_(rank) {
    for (int place = 0; place + 1 < rank; ++place) period_ *= axes_[order[place]].extent;
  }

  // Whole steps of the outermost axis move all offsets alike. Takes them out of the range, and
  // returns how far they move.
  std::int64_t rebase(IndexRange& range, std::int64_t CopyAxis::*stride) const {
    if (range.first < period_) return 0;
    const std::int64_t steps = period_ == 1 ? range.first : range.first / period_;
    range.first -= steps * period_;
    return steps * axes_[order_[rank_ - 1]].*stride;
  }

  // The distance between all neighbours, if the group is a single axis.
  std::optional<std::int64_t> even_step(std::int64_t CopyAxis::*stride) const {
    return rank_ == 1 ? std::optional(axes_[order_[0]].*stride) : std::nullopt;
  }

  std::int64_t offset(std::int64_t index, std::int64_t CopyAxis::*stride, int from = 0) const {
    std::int64_t sum = 0;
    for (int place = from; place < rank_ && index != 0; ++place) {
      const CopyAxis& axis = axes_[order_[place]];
      if (index < axis.extent) return sum + index * axis.*stride;
      sum += index % axis.extent * axis.*stride;
      index /= axis.extent;
    }
    return sum;
  }

  void fill(IndexRange range, std::int64_t CopyAxis::*stride, std::int64_t* table) const {
    const CopyAxis inner = rank_ > 0 ? axes_[order_[0]] : CopyAxis{};
    const CopyAxis second = rank_ > 1 ? axes_[order_[1]] : CopyAxis{};
    std::int64_t lap = range.first / inner.extent;
    std::int64_t index = range.first % inner.extent;
    std::int64_t second_index = lap % second.extent;
    std::int64_t base = offset(lap, stride, 1);
    for (std::int64_t left = range.count; left > 0; index = 0) {
      const std::int64_t count = std::min(left, inner.extent - index);
      std::int64_t value = base + index * inner.*stride;
      for (std::int64_t i = 0; i < count; ++i, value += inner.*stride) table[i] = value;
      table += count;
      left -= count;
      ++lap;
      if (++second_index < second.extent) {
        base += second.*stride;
      } else {
        second_index = 0;
        base = offset(lap, stride, 1);
      }
    }
  }

 private:
  const CopyAxis* axes_;
  const std::uint8_t* order_;
  int rank_;
  std::int64_t period_ = 1;
};

// The offsets of a group's range, kept while the next tiles have the same but for their origin.
class OffsetTable {
 public:
  // Even steps serve any copy, which spares a small one that is repeated a quarter of its time.
  void begin_copy() {
    if (!step_) range_ = {};
  }

  // Moves `origin` to where the offsets count from.
  template <class Byte>
  const std::int64_t* get(const AxisGroup& group, IndexRange range, std::int64_t CopyAxis::*stride,
                          Byte*& origin) {
    origin += group.rebase(range, stride);
    const std::optional<std::int64_t> step = group.even_step(stride);
    if (step != step_ || range.first != range_.first || range.count > range_.count) {
      step_ = step;
      group.fill(range_ = range, stride, offsets_);
    }
    return offsets_;
  }

 private:
  IndexRange range_;
  std::optional<std::int64_t> step_;
  std::int64_t offsets_[model::max_table_entries];
};

}  // namespace opgauge::kernels
