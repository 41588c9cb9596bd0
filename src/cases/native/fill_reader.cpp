#include "cases/native/fill_reader.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cases/limits.hpp"
#include "cases/npy.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// Each generator, and its settings.
const std::map<std::string_view, std::vector<std::string_view>>& generator_settings() {
  static const std::map<std::string_view, std::vector<std::string_view>> table = {
      {"values", {"values"}},
      {"constant", {"value"}},
      {"cycle", {"values"}},
      {"linspace", {"start", "end"}},
      {"linearMod", {"mod", "step"}},
      {"fillFloat32", {"sinStep", "cosStep", "scale", "offset"}},
      {"uniform", {"scale", "offset", "min", "max"}},
      {"normal", {"scale", "offset"}},
      {"uniformBits", {}},
      {"distinct", {"count", "repeats", "order", "axis", "sharedPrefix", "min", "max"}},
      {"zipf", {"count", "repeats", "exponent", "axis", "sharedPrefix", "min", "max"}},
      {"file", {"path"}},
      {"empty", {}},
  };
  return table;
}

std::string_view read_generator_kind(const Field& field) {
  const std::string wanted = lower_case(trim(field.string()));
  std::vector<std::string> kinds;
  for (const auto& [kind, settings] : generator_settings()) {
    if (lower_case(kind) == wanted) return kind;
    kinds.emplace_back(kind);
  }
  field.fail("unknown generator '{}'{}", field.string(), suggestion(field.string(), kinds));
}

std::pair<__int128_t, __int128_t> integer_limits(DType dtype) {
  const __int128_t count = static_cast<__int128_t>(ValueRange::whole(dtype).last()) + 1;
  const __int128_t low = is_signed_integer(dtype) ? -count / 2 : 0;
  return {low, low + count - 1};
}

__int128_t read_integer_element(const Field& field, DType dtype) {
  const auto [low, high] = integer_limits(dtype);
  const __int128_t value = field.wide_integer();
  if (value >= low && value <= high) return value;
  // JavaScript, which has only doubles, writes the largest 64-bit integers rounded up.
  if (static_cast<double>(value) == static_cast<double>(high)) return high;
  field.fail("{} does not fit {}, which holds {} to {}", field.excerpt(), name_of(dtype), low,
             high);
}

std::pair<double, double> read_real_bounds(const Field& settings, DType dtype) {
  const auto bound = [&](std::string_view key) {
    const Field field = settings.at(key);
    const double value = field.finite_number();
    const double stored = read_values(field, dtype).get(0);
    // The 4-bit float has nothing to overflow to.
    if (!std::isfinite(stored) || (is_sub_byte(dtype) && std::abs(value) > largest_of(dtype))) {
      field.fail("{} does not fit {}", value, name_of(dtype));
    }
    return value;
  };
  const std::pair bounds{bound("min"), bound("max")};
  if (bounds.first > bounds.second) settings.fail("'min' is above 'max'; swap them");
  return bounds;
}

}  // namespace

Tensor read_values(const Field& field, DType dtype) {
  const auto count = static_cast<std::int64_t>(field.is_list() ? field.size() : 1);
  Tensor tensor = Tensor::uninitialized(dtype, {count});
  for (std::int64_t i = 0; i < count; ++i) {
    const Field item = field.is_list() ? field.item(i) : field;
    if (is_complex(dtype) && item.is_list()) {
      if (item.size() != 2) item.fail("a complex number is written as [real, imaginary]");
      for (const int part : {0, 1}) tensor.parts().set(2 * i + part, item.item(part).number());
    } else if (is_inexact(dtype)) {
      tensor.set(i, item.number());
    } else if (dtype == DType::boolean) {
      tensor.set_integer(i, item.wide_integer() != 0 ? 1 : 0);
    } else {
      tensor.set_integer(i, static_cast<std::int64_t>(read_integer_element(item, dtype)));
    }
  }
  return tensor;
}

FillReader::FillReader(const Field& tensor, std::vector<std::string_view> tensor_keys,
                       std::filesystem::path suite_folder)
    : settings_(tensor), seed_(tensor.find("seed")), suite_folder_(std::move(suite_folder)) {
  if (const auto dist = tensor.find("dist")) kind_ = read_generator_kind(*dist);
  if (kind_ == "empty") kind_ = {};
  tensor_keys.insert(tensor_keys.end(), {"dist", "data", "seed"});

  if (const auto data = tensor.find("data")) {
    if (!kind_.empty()) tensor.fail("both 'dist' and 'data' say what the values are; keep one");
    if (!data->is_object()) data->fail(R"(write it as {{"kind": "values", "values": [...]}})");
    tensor.warn_of_other_keys(tensor_keys);
    tensor_keys = {"kind", "seed"};
    settings_ = *data;
    kind_ = read_generator_kind(data->at("kind"));
    if (auto seed = data->find("seed")) seed_ = std::move(seed);
  } else if (kind_.empty() && (tensor.find("min") || tensor.find("max"))) {
    kind_ = "uniform";
  }
  if (kind_ == "empty") kind_ = {};
  if (!kind_.empty()) {
    const auto& settings = generator_settings().at(kind_);
    tensor_keys.insert(tensor_keys.end(), settings.begin(), settings.end());
  }
  settings_.warn_of_other_keys(tensor_keys);
}

std::optional<std::int64_t> FillReader::listed_count() const {
  if (kind_ != "values") return std::nullopt;
  return values().size();
}

std::optional<Layout> FillReader::stored_layout(std::optional<DType> meant) const {
  if (!is_file()) return std::nullopt;
  const auto path = file();
  return settings_.at("path").attempt([&] { return read_npy_layout(path, meant); });
}

std::optional<Fill> FillReader::read(const Layout& layout,
                                     std::optional<std::int64_t> default_axis) const {
  if (kind_.empty()) return std::nullopt;
  Fill fill{recipe(layout, default_axis)};
  if (seed_) fill.seed = static_cast<std::uint64_t>(seed_->wide_integer());
  return fill;
}

bool FillReader::reaches_upward() const {
  return is_file() && !lies_below(settings_.document().file().parent_path(), file());
}

std::filesystem::path FillReader::file() const {
  const Field path = settings_.at("path");
  std::string name = path.string();
  std::replace(name.begin(), name.end(), '\\', '/');
  return path.attempt(
      [&] { return confined_to(suite_folder_, path.document().file().parent_path() / name); });
}

Field FillReader::values() const {
  Field list = settings_.at("values");
  if (!list.is_object()) return list;
  constexpr std::string_view prefix = "#/fixtureArrays/";
  const Field reference = list.at("$ref");
  if (!reference.string().starts_with(prefix)) reference.fail("write it as \"{}NAME\"", prefix);
  const std::string name = reference.string().substr(prefix.size());
  std::vector<std::string> names;
  if (const auto fixtures = list.document().root().find("fixtureArrays")) {
    if (auto fixture = fixtures->find(name)) return std::move(*fixture);
    for (const Field& fixture : fixtures->members()) names.push_back(fixture.key());
  }
  reference.fail("the file's fixtureArrays have no '{}'{}", name, suggestion(name, names));
}

double FillReader::number_or(std::string_view key, double otherwise) const {
  const auto field = settings_.find(key);
  return field ? field->finite_number() : otherwise;
}

decltype(Fill::recipe) FillReader::recipe(const Layout& layout,
                                          std::optional<std::int64_t> axis) const {
  if (is_file()) return fills::NpyFile{file()};
  if (!layout.is_known()) settings_.fail("these values need the tensor's 'shape'; add it");
  const DType dtype = part_of(layout.dtype);
  const std::int64_t count = element_count(layout.shape);
  if (kind_ == "values" || kind_ == "cycle" || kind_ == "constant") {
    const Field list = kind_ == "constant" ? settings_.at("value") : values();
    // One complex value is a pair, and not a list of two.
    const Json alone = Json::array({kind_ == "constant" ? list.json() : Json()});
    const bool is_pair = kind_ == "constant" && is_complex(layout.dtype);
    const Tensor listed = read_values(is_pair ? list.replaced_by(alone) : list, layout.dtype);
    if (kind_ == "values" && listed.size() != count) {
      settings_.at("values").fail("shape {} needs {} values, but the list has {}",
                                  format_shape(layout.shape), count, listed.size());
    }
    if (listed.size() == 0 && count > 0) list.fail("the list is empty");
    return fills::Cycle{listed};
  }
  if (kind_ == "linspace") {
    return fills::Linspace{settings_.at("start").finite_number(),
                           settings_.at("end").finite_number()};
  }
  if (kind_ == "linearMod") return linear_mod(dtype);
  if (kind_ == "uniformBits") return fills::RandomBits{};
  if (kind_ == "distinct" || kind_ == "zipf") return keys(layout, axis);

  const double offset = number_or("offset", 0);
  const double scale = number_or("scale", 1);
  if (kind_ == "normal") return fills::Normal{offset, scale};
  if (kind_ == "fillFloat32") {
    return fills::Wave{number_or("sinStep", 0.17), number_or("cosStep", 0.31), offset, scale};
  }
  if (!settings_.find("min") && !settings_.find("max")) return fills::Uniform{offset, scale};
  if (settings_.find("offset") || settings_.find("scale")) {
    settings_.warn("'min' and 'max' set the range, so 'offset' and 'scale' are ignored");
  }
  if (!is_floating(dtype)) return fills::UniformIntegers{range(dtype)};
  const auto [low, high] = read_real_bounds(settings_, dtype);
  if (std::isinf(high - low) || info_of(dtype).mantissa_bits == 0) {
    return fills::UniformIntegers{range(dtype)};
  }
  return fills::Uniform{low, high - low};
}

fills::LinearMod FillReader::linear_mod(DType dtype) const {
  const Field field = settings_.at("mod");
  const __int128_t modulus = read_integer_element(field, DType::uint64);
  if (modulus == 0) field.fail("the modulus must be at least 1");
  if (!is_floating(dtype) && modulus - 1 > integer_limits(dtype).second) {
    field.warn(fmt::format("values that do not fit {} wrap around", name_of(dtype)));
  }
  const auto step = settings_.find("step");
  const __int128_t residue = ((step ? step->wide_integer() : 1) % modulus + modulus) % modulus;
  return {static_cast<std::uint64_t>(residue), static_cast<std::uint64_t>(modulus)};
}

ValueRange FillReader::range(DType dtype) const {
  const auto low = settings_.find("min");
  const auto high = settings_.find("max");
  if (!low && !high) return ValueRange::whole(dtype);
  if (!is_floating(dtype)) {
    auto [first, last] = integer_limits(dtype);
    if (low) first = read_integer_element(*low, dtype);
    if (high) last = read_integer_element(*high, dtype);
    if (first > last) settings_.fail("'min' is above 'max'; swap them");
    return ValueRange::integers(static_cast<std::int64_t>(first), static_cast<std::int64_t>(last));
  }
  const auto bounds = read_real_bounds(settings_, dtype);
  return settings_.attempt([&] { return ValueRange::reals(dtype, bounds.first, bounds.second); });
}

fills::Keys FillReader::keys(const Layout& layout, std::optional<std::int64_t> axis) const {
  using Order = fills::Keys::Order;
  if (is_complex(layout.dtype)) settings_.fail("'{}' makes no complex values", kind_);
  fills::Keys keys{range(layout.dtype)};
  const std::int64_t rank = std::ssize(layout.shape);
  if (const auto field = settings_.find("axis")) {
    axis = field->integer();
    if (*axis < -rank || *axis >= rank) field->fail("a tensor of rank {} has no such axis", rank);
  } else if (settings_.has_key("axis")) {
    axis.reset();
  }
  std::int64_t positions = element_count(layout.shape);
  if (axis && *axis >= -rank && *axis < rank) {
    const std::int64_t index = (*axis + rank) % rank;
    keys.axis = index;
    positions = layout.shape[index];
  }

  if (kind_ == "zipf") {
    keys.order = Order::zipf;
    keys.exponent = number_or("exponent", keys.exponent);
    if (keys.exponent < 0 || keys.exponent > 20) {
      settings_.at("exponent").fail("the exponent must lie between 0 and 20");
    }
  } else if (const auto field = settings_.find("order")) {
    const std::vector<std::string> orders = {"random", "sorted", "runs"};
    const auto found = std::find(orders.begin(), orders.end(), lower_case(trim(field->string())));
    if (found == orders.end()) {
      field->fail("unknown order '{}'{}", field->string(), suggestion(field->string(), orders));
    }
    keys.order = static_cast<Order>(found - orders.begin());
  }

  if (const auto prefix = settings_.find("sharedPrefix")) {
    keys.shared_prefix = prefix->integer();
    if (keys.shared_prefix < 0) prefix->fail("it cannot be negative");
  }
  const std::int64_t possible = possible_keys(keys, layout.shape);
  const auto count = settings_.find("count");
  const auto repeats = settings_.find("repeats");
  if (count && repeats) settings_.fail("both 'count' and 'repeats' are given; keep one");
  if (repeats && repeats->finite_number() < 1) repeats->fail("it must be at least 1");
  keys.count = kind_ == "zipf" ? std::min(positions, possible) : positions;
  if (count) keys.count = count->integer();
  if (repeats)
    keys.count = std::max(1LL, std::llround(static_cast<double>(positions) / repeats->number()));
  if (element_count(layout.shape) == 0) return keys;

  const char* things = keys.axis ? "slices" : "values";
  const Field blamed = count.value_or(settings_);
  if (keys.count < 1) blamed.fail("the count must be at least 1");
  if (keys.count > positions && kind_ != "zipf") {
    blamed.fail("{} different {} do not fit in {}; lower 'count'", keys.count, things, positions);
  }
  if (keys.count > possible) {
    blamed.fail("{} different {} are asked for, but the dtype and range allow {}; lower 'count'",
                keys.count, things, possible);
  }
  return keys;
}

}  // namespace opgauge
