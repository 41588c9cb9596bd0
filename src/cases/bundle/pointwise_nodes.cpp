// hipDNN's pointwise modes. A backward mode takes the gradient, and then the forward input.
#include <cfloat>

#include "cases/bundle/hipdnn_node.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

class PointwiseTranslator {
 public:
  explicit PointwiseTranslator(HipdnnNode& node)
      : node_(node), x_(node.port("in_0")), y_(node.port("out_0")) {}

  // False for an unknown mode.
  bool translate(const std::string& mode) {
    using Names = std::map<std::string, std::string>;
    static const Names unary = {{"abs", "Abs"},
                                {"ceil", "Ceil"},
                                {"erf", "Erf"},
                                {"exp", "Exp"},
                                {"floor", "Floor"},
                                {"gelu_fwd", "Gelu"},
                                {"log", "Log"},
                                {"neg", "Neg"},
                                {"reciprocal", "Reciprocal"},
                                {"sigmoid_fwd", "Sigmoid"},
                                {"sin", "Sin"},
                                {"sqrt", "Sqrt"},
                                {"tan", "Tan"},
                                {"tanh_fwd", "Tanh"}};
    static const Names binary = {{"add", "Add"},
                                 {"div", "Div"},
                                 {"max_op", "Max"},
                                 {"min_op", "Min"},
                                 {"mul", "Mul"},
                                 {"sub", "Sub"},
                                 {"gelu_bwd", "hipdnn.GeluBackward"},
                                 {"gelu_approx_tanh_bwd", "hipdnn.GeluTanhBackward"},
                                 {"sigmoid_bwd", "hipdnn.SigmoidBackward"},
                                 {"tanh_bwd", "hipdnn.TanhBackward"}};
    static const Names comparisons = {{"cmp_eq", "Equal"},          {"cmp_neq", "Equal"},
                                      {"cmp_ge", "GreaterOrEqual"}, {"cmp_gt", "Greater"},
                                      {"cmp_le", "LessOrEqual"},    {"cmp_lt", "Less"}};
    if (mode == "log" || mode == "sqrt" || mode == "rsqrt" || mode == "reciprocal")
      keep_positive(x_);
    if (mode == "div") keep_positive(second());

    if (unary.contains(mode)) {
      finish({unary.at(mode), {x_}});
    } else if (binary.contains(mode)) {
      finish({binary.at(mode), {x_, second()}});
    } else if (comparisons.contains(mode)) {
      compare(comparisons.at(mode), mode == "cmp_neq");
    } else {
      return translate_activation(mode) || translate_logic(mode) || translate_other(mode);
    }
    return true;
  }

 private:
  bool translate_activation(const std::string& mode) {
    const auto setting = [&](const char* name, const char* key) {
      return Attributes{{name, node_.number_or(key, 1)}};
    };
    if (mode == "relu_fwd" || mode == "relu") {
      relu();
    } else if (mode == "relu_bwd") {
      relu_backward();
    } else if (mode == "elu_fwd") {
      finish({"Elu", {x_}, setting("alpha", "elu_alpha")});
    } else if (mode == "elu_bwd") {
      finish({"hipdnn.EluBackward", {x_, second()}, setting("alpha", "elu_alpha")});
    } else if (mode == "swish_fwd") {
      finish({.op = "Swish",
              .inputs = {x_},
              .attributes = setting("alpha", "swish_beta"),
              .opset = 24});
    } else if (mode == "swish_bwd") {
      finish({"hipdnn.SwishBackward", {x_, second()}, setting("beta", "swish_beta")});
    } else if (mode == "softplus_fwd") {
      softplus();
    } else if (mode == "softplus_bwd") {
      finish({"hipdnn.SoftplusBackward", {x_, second()}, setting("beta", "softplus_beta")});
    } else if (mode == "gelu_approx_tanh_fwd") {
      finish({"Gelu", {x_}, {{"approximate", "tanh"}}});
    } else {
      return false;
    }
    return true;
  }

  bool translate_logic(const std::string& mode) {
    if (mode == "logical_not") {
      finish({"Not", {truth_of(x_, 0)}});
    } else if (mode == "logical_and" || mode == "logical_or") {
      finish({mode == "logical_and" ? "And" : "Or", {truth_of(x_, 0), truth_of(second(), 1)}});
    } else if (mode == "binary_select") {
      const DType dtype = node_.common_dtype({x_, second(), y_});
      const int condition = truth_of(node_.port("in_2"), 0);
      finish({"Where", {condition, node_.cast(x_, dtype), node_.cast(second(), dtype)}, {}, 0});
    } else {
      return false;
    }
    return true;
  }

  bool translate_other(const std::string& mode) {
    if (mode == "identity") {
      const DType dtype = node_.dtype(y_);
      const bool converts =
          node_.tensor(y_).typing == GraphTensor::Typing::exact && dtype != node_.dtype(x_);
      const Attributes to = {{"to", std::int64_t{info_of(dtype).onnx_number}}};
      finish(converts ? GraphStep{"Cast", {x_}, to, 0} : GraphStep{"Identity", {x_}, {}, 0});
    } else if (mode == "rsqrt") {
      finish({"Reciprocal", {node_.apply({"Sqrt", {in_full_width(x_)}})}});
    } else if (mode == "add_square") {
      const int term = in_full_width(second());
      finish({"Add", {x_, node_.apply({"Mul", {term, term}})}});
    } else if (mode == "gen_index") {
      generate_index();
    } else {
      return false;
    }
    return true;
  }

  int second() { return node_.port("in_1"); }
  void finish(const GraphStep& step) { node_.add(step, {y_}); }
  void keep_positive(int value) { node_.tensor(value).fill = {fills::Uniform{0.125, 1.875}}; }

  // hipDNN rounds nothing between the steps of one mode.
  int in_full_width(int value) {
    const DType dtype = node_.common_dtype({x_, value, y_});
    return node_.cast(value, dtype == DType::float64 ? dtype : DType::float32);
  }

  // Random reals are never zero, nor equal. The two periods bring every pair together.
  void draw_few_values(int value, int operand) {
    const std::vector<double> few =
        operand == 0 ? std::vector<double>{0, 1, 2} : std::vector<double>{1, 0, 2, 0, 1};
    node_.tensor(value).fill = {
        fills::Cycle{Tensor::from_doubles(node_.dtype(value), {std::ssize(few)}, few)}};
  }

  int truth_of(int value, int operand) {
    if (node_.dtype(value) != DType::boolean) draw_few_values(value, operand);
    return node_.cast(value, DType::boolean);
  }

  void compare(const std::string& op, bool negates) {
    draw_few_values(x_, 0);
    draw_few_values(second(), 1);
    const DType dtype = node_.common_dtype({x_, second()});
    const GraphStep step{op, {node_.cast(x_, dtype), node_.cast(second(), dtype)}};
    finish(negates ? GraphStep{"Not", {node_.apply(step)}} : step);
  }

  struct ReluSettings {
    double lower_clip;
    std::optional<double> upper_clip;
    double lower_slope;
  };

  ReluSettings relu_settings() {
    ReluSettings settings{node_.number_or("relu_lower_clip", 0), std::nullopt,
                          node_.number_or("relu_lower_clip_slope", 0)};
    const Field* upper = node_.find("relu_upper_clip");
    if (upper == nullptr || static_cast<float>(upper->number()) >= FLT_MAX) return settings;
    if (!(upper->number() >= settings.lower_clip)) HipdnnNode::decline(*upper);
    settings.upper_clip = upper->number();
    return settings;
  }

  // Below the lower clip it goes on with the slope, from that clip.
  void relu() {
    const auto [lower, upper, slope] = relu_settings();
    if (slope == 0 && lower == 0 && !upper) return finish({"Relu", {x_}});
    const bool is_shifted = slope != 0 && lower != 0;
    int x = is_shifted ? in_full_width(x_) : node_.cast(x_, node_.common_dtype({x_, y_}));
    const DType dtype = node_.dtype(x);
    const int highest =
        upper ? node_.scalar("max", static_cast<float>(*upper), dtype) : absent_value;
    const int lowest = node_.scalar("min", static_cast<float>(lower), dtype);
    if (slope == 0) return finish({"Clip", {x, lowest, highest}});
    if (upper) x = node_.apply({"Clip", {x, absent_value, highest}});
    if (!is_shifted) return finish({"LeakyRelu", {x}, {{"alpha", slope}}});
    const int distance = node_.apply({"Sub", {x, lowest}});
    finish({"Add", {node_.apply({"LeakyRelu", {distance}, {{"alpha", slope}}}), lowest}});
  }

  void relu_backward() {
    const auto [lower, upper, slope] = relu_settings();
    Attributes attributes;
    if (lower != 0) attributes["lower_clip"] = lower;
    if (upper) attributes["upper_clip"] = *upper;
    if (slope != 0) attributes["lower_slope"] = slope;
    finish({"hipdnn.ReluBackward", {x_, second()}, attributes});
  }

  void softplus() {
    const double beta = node_.number_or("softplus_beta", 1);
    if (beta == 1) return finish({"Softplus", {x_}});
    if (beta == 0) node_.required("softplus_beta").fail("it divides the result, so cannot be 0");
    const int x = in_full_width(x_);
    const int factor = node_.scalar("beta", static_cast<float>(beta), node_.dtype(x));
    finish({"Div", {node_.apply({"Softplus", {node_.apply({"Mul", {x, factor}})}}), factor}});
  }

  // Each element's coordinate along the axis.
  void generate_index() {
    const Shape shape = node_.shape(x_);
    const Field axis = node_.required("axis_tensor_uid");
    if (axis.integer() < 0 || axis.integer() >= std::ssize(shape)) {
      axis.fail("the input has no axis {}", axis.integer());
    }
    Shape line(shape.size(), 1);
    line[axis.integer()] = shape[axis.integer()];
    Tensor places(node_.dtype(y_), line);
    for (std::int64_t i = 0; i < places.size(); ++i) places.set(i, static_cast<double>(i));
    finish({"Expand", {node_.constant("index", places), node_.integers("shape", shape)}, {}, 0});
  }

  HipdnnNode& node_;
  int x_;
  int y_;
};

}  // namespace

void translate_pointwise(HipdnnNode& node) {
  const Field mode = node.required("operation");
  if (!PointwiseTranslator(node).translate(lower_case(mode.string()))) HipdnnNode::decline(mode);
  node.allow_number("relu_lower_clip", 0);
  node.allow_number("relu_lower_clip_slope", 0);
}

}  // namespace opgauge
