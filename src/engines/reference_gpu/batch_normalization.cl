// One item per element of y. Each parameter holds one value per channel, in any shape.

typedef struct {
  View x, scale, bias, mean, variance, y;
  i64 channels;
  i64 plane;  // the elements of one channel of one image
  double epsilon;
} BatchNormalizationArguments;

#ifdef KERNEL

FUNCTION double element(BUFFER buffer, const View* view, i64 index) {
  return load_real(buffer, view, offset_of(view, index));
}

KERNEL run(i64 count, BatchNormalizationArguments is, BUFFER x, BUFFER scale, BUFFER bias,
           BUFFER mean, BUFFER variance, BUFFER y) {
  FOR_EACH_ITEM(item, count) {
    const i64 channel = item / is.plane % is.channels;
    const double normal = (element(x, &is.x, item) - element(mean, &is.mean, channel)) /
                          sqrt(element(variance, &is.variance, channel) + is.epsilon);
    store_real(y, &is.y, offset_of(&is.y, item),
               normal * element(scale, &is.scale, channel) + element(bias, &is.bias, channel));
  }
}

#endif
