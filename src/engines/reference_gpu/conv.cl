// One item per element of y. Follows window.cl.

typedef struct {
  View x, w, bias, y;
  SlidingWindow window;
  i64 group_outputs;
} ConvArguments;

#ifdef KERNEL

KERNEL run(i64 count, ConvArguments is, BUFFER x, BUFFER w, BUFFER bias, BUFFER y) {
  const int group_inputs = is.w.shape[1];
  FOR_EACH_ITEM(item, count) {
    const i64 filter = item / is.window.positions % is.y.shape[1];
    const i64 image = item / is.window.positions / is.y.shape[1];
    const i64 first_channel = filter / is.group_outputs * group_inputs;
    double sum = 0;
    for (i64 index = 0; index < is.window.taps; ++index) {
      const Tap tap = find_tap(&is.window, &is.x, &is.y, item % is.window.positions, index);
      i64 x_at = image * is.x.strides[0] + first_channel * is.x.strides[1] + tap.offset;
      i64 w_at = filter * is.w.strides[0] + offset_among(&is.w, 2, is.w.rank, index);
      for (int channel = 0; channel < group_inputs; ++channel) {
        // Padding is multiplied like any zero, so an infinite weight makes it NaN.
        sum += (tap.region == IN_INPUT ? load_real(x, &is.x, x_at) : 0) * load_real(w, &is.w, w_at);
        x_at += is.x.strides[1];
        w_at += is.w.strides[1];
      }
    }
    if (is_present(&is.bias)) sum += load_real(bias, &is.bias, filter * is.bias.strides[0]);
    store_real(y, &is.y, offset_of(&is.y, item), sum);
  }
}

#endif
