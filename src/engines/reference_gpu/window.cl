// The sliding window of Conv and the pools, over the axes after batch and channels.

enum { MAX_SPATIAL_RANK = MAX_RANK - 2 };

typedef struct {
  i64 taps;       // in one window
  i64 positions;  // in one plane of the output
  i64 extents[MAX_SPATIAL_RANK];
  i64 steps[MAX_SPATIAL_RANK];
  i64 dilations[MAX_SPATIAL_RANK];
  i64 pads_before[MAX_SPATIAL_RANK];
  i64 pads_after[MAX_SPATIAL_RANK];
} SlidingWindow;

#ifdef KERNEL

enum { IN_INPUT, IN_PADDING, PAST_PADDING };

typedef struct {
  int region;
  // Within the plane of x, if the region is IN_INPUT:
  i64 offset;
  i64 row_major_index;
  i64 column_major_index;
} Tap;

FUNCTION Tap find_tap(const SlidingWindow* window, const View* x, const View* y, i64 position,
                      i64 tap) {
  Tap found = {IN_INPUT, 0, 0, 0};
  i64 period = 1;
  for (int spatial = x->rank - 3; spatial >= 0; --spatial) {
    const int axis = spatial + 2;
    const i64 at = position % y->shape[axis] * window->steps[spatial] +
                   tap % window->extents[spatial] * window->dilations[spatial] -
                   window->pads_before[spatial];
    position /= y->shape[axis];
    tap /= window->extents[spatial];
    if (at >= x->shape[axis] + window->pads_after[spatial]) {
      found.region = PAST_PADDING;
    } else if (at < 0 || at >= x->shape[axis]) {
      if (found.region == IN_INPUT) found.region = IN_PADDING;
    } else {
      found.offset += at * x->strides[axis];
      found.row_major_index += at * period;
      found.column_major_index = found.column_major_index * x->shape[axis] + at;
    }
    period *= x->shape[axis];
  }
  return found;
}

#endif
