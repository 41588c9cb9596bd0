// ONNX's ops that have no reference here, and that onnx.reference judges. Each has its schema with
// no line in this file; a line only says which inputs are settings, and so stay as they are.
#include "ops/definition.hpp"

namespace opgauge {

Definitions long_tail_ops() {
  const auto settings = [](std::string_view op, std::initializer_list<const char*> names) {
    Definition definition{onnx_op(op)};
    for (const char* name : names) definition.schema.inputs.push_back(shape_setting(name));
    return definition;
  };
  const auto scalars = [&](std::string_view op, std::initializer_list<const char*> names) {
    Definition definition = settings(op, names);
    for (OperandSchema& input : definition.schema.inputs) input.is_scalar = true;
    return definition;
  };
  return {
      settings("AffineGrid", {"size"}),
      scalars("BlackmanWindow", {"size"}),
      settings("Col2Im", {"image_shape", "block_shape"}),
      scalars("DFT", {"dft_length", "axis"}),
      scalars("HammingWindow", {"size"}),
      scalars("HannWindow", {"size"}),
      scalars("MelWeightMatrix", {"num_mel_bins", "dft_length", "sample_rate", "lower_edge_hertz",
                                  "upper_edge_hertz"}),
      settings("NonMaxSuppression",
               {"max_output_boxes_per_class", "iou_threshold", "score_threshold"}),
      {onnx_op("Resize",
               {shape_setting("roi"), shape_setting("scales"), with_role("sizes", Role::shape)})},
      scalars("STFT", {"frame_step", "frame_length"}),
      settings("Upsample", {"scales"}),
  };
}

}  // namespace opgauge
