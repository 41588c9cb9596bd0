#include "cases/native/fill_reader.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cases/limits.hpp"
#include "cases/native/generator_keys.hpp"
#include "cases/npy.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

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

fills::Cycle minus_infinity(const Field& settings, DType dtype) {
  const Tensor value = Tensor::from_doubles(dtype, {1}, std::array{-HUGE_VAL});
  if (!std::isinf(value.get(0))) settings.fail("{} has no infinity", name_of(dtype));
  return {value};
}

// From `min` up to `max`, which is left out.
decltype(Fill::recipe) random_whole_numbers(const Field& settings, DType dtype) {
  const auto low = settings.find("min");
  const Field high = settings.at("max");
  const __int128_t first = low ? low->wide_integer() : 0;
  // Bools from 0 to 1 are surely meant to take both values.
  const __int128_t end =
      dtype == DType::boolean && high.wide_integer() == 1 ? 2 : high.wide_integer();
  if (end <= first) high.fail("'randint' leaves 'max' out, so it must lie above 'min'");
  const bool is_real = is_floating(dtype);
  const bool fits =
      is_real ? static_cast<double>(first) >= lowest_of(dtype) &&
                    static_cast<double>(end - 1) <= largest_of(dtype)
              : first >= integer_limits(dtype).first && end - 1 <= integer_limits(dtype).second;
  if (!fits) settings.fail("{} to {} does not fit {}", first, end - 1, name_of(dtype));
  if (is_real)
    return fills::Uniform{static_cast<double>(first), static_cast<double>(end - first), true};
  return fills::UniformIntegers{
      ValueRange::integers(static_cast<std::int64_t>(first), static_cast<std::int64_t>(end - 1))};
}

fills::UniformIntegers nibble_pairs(const Field& settings, DType dtype) {
  if (!is_integer(dtype) || is_sub_byte(dtype)) {
    settings.fail("'q4pair' makes bytes, which {} does not hold", name_of(dtype));
  }
  return {dtype == DType::int8 ? ValueRange::whole(dtype) : ValueRange::integers(0, 255)};
}

void read_nan_run(const Field& settings, const Layout& layout, Fill& fill) {
  const auto start = settings.find("nanStart");
  const auto count = settings.find("nanCount");
  if (!start && !count) return;
  fill.nan_start = start ? start->integer() : 0;
  fill.nan_count = count ? count->integer() : 1;
  if (count && fill.nan_count < 0) count->fail("it cannot be negative");
  if (fill.nan_count == 0) return;
  const Field& blamed = start ? *start : *count;
  if (!is_inexact(layout.dtype) ||
      !std::isnan(Tensor::from_doubles(layout.dtype, {1}, std::array{std::nan("")}).get(0))) {
    blamed.fail("{} has no NaN", name_of(layout.dtype));
  }
  if (fill.nan_start < 0 || (layout.is_known() && fill.nan_start >= element_count(layout.shape))) {
    blamed.fail("shape {} has no element {}", format_shape(layout.shape), fill.nan_start);
  }
}

}  // namespace

FillReader::FillReader(const Field& tensor, std::vector<std::string_view> tensor_keys,
                       std::filesystem::path suite_folder)
    : settings_(tensor), seed_(tensor.find("seed")), suite_folder_(std::move(suite_folder)) {
  if (const auto dist = tensor.find("dist")) kind_ = read_generator_kind(*dist);
  if (kind_ == "empty") kind_ = {};
  tensor_keys.insert(tensor_keys.end(), {"dist", "data", "seed"});

  if (const auto data = tensor.find("data")) {
    if (!kind_.empty()) tensor.fail("both 'dist' and 'data' say what the values are; keep one");
    if (!data->is_object()) data->fail(R"(write it as {{"kind": "values", "values": [...]}})");
    check_tensor_keys(tensor, tensor_keys, false);
    tensor_keys = {"kind", "seed"};
    settings_ = *data;
    kind_ = read_generator_kind(data->at("kind"));
    if (auto seed = data->find("seed")) seed_ = std::move(seed);
  } else if (kind_.empty() && (tensor.find("min") || tensor.find("max"))) {
    kind_ = "uniform";
  } else if (!tensor.find("dist") && (tensor.find("scale") || tensor.find("offset"))) {
    kind_ = "uniform";
    signed_by_default_ = true;  // as the values of a tensor with no generator are
  }
  if (kind_ == "empty") kind_ = {};
  const auto settings = settings_of_generator(kind_);
  tensor_keys.insert(tensor_keys.end(), settings.begin(), settings.end());
  check_tensor_keys(settings_, tensor_keys, !kind_.empty());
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
  read_nan_run(settings_, layout, fill);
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
  if (auto fixture = list.document().find_in("fixtureArrays", name)) return std::move(*fixture);
  std::vector<std::string> names;
  if (const auto fixtures = list.document().root().find("fixtureArrays")) {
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
  if (kind_ == "negativeInfinity") return minus_infinity(settings_, layout.dtype);
  if (kind_ == "randint") return random_whole_numbers(settings_, dtype);
  if (kind_ == "q4pair") return nibble_pairs(settings_, dtype);
  if (kind_ == "uniformBits") return fills::RandomBits{};
  if (kind_ == "distinct" || kind_ == "zipf") return keys(layout, axis);

  const double offset = number_or("offset", 0);
  const double scale = number_or("scale", 1);
  if (kind_ == "normal") return fills::Normal{offset, scale};
  if (kind_ == "fillFloat32") {
    return fills::Wave{number_or("sinStep", 0.17), number_or("cosStep", 0.31), offset, scale};
  }
  if (!settings_.find("min") && !settings_.find("max")) {
    const auto is_signed = settings_.find("signed");
    if (is_signed ? is_signed->boolean() : signed_by_default_) {
      return fills::Uniform{offset - scale, 2 * scale};
    }
    if (!is_floating(dtype) && offset == 0 && scale == 1) {
      settings_.warn("'uniform' with no range gives only zeros here; add 'min' and 'max'");
    }
    return fills::Uniform{offset, scale};
  }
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
  const auto residue = [&](std::string_view key, __int128_t otherwise) {
    const auto number = settings_.find(key);
    const __int128_t value = number ? number->wide_integer() : otherwise;
    return static_cast<std::uint64_t>((value % modulus + modulus) % modulus);
  };
  return {residue("step", 1), static_cast<std::uint64_t>(modulus), residue("offset", 0)};
}

ValueRange FillReader::range(DType dtype) const {
  const auto low = settings_.find("min");
  const auto high = settings_.find("max");
  if (!low && !high) return ValueRange::whole(dtype);
  if (!is_floating(dtype)) {
    auto [first, last] = integer_limits(dtype);
    if (low) first = read_integer_element(*low, dtype);
    // webgpu-kernels' files exclude their maximum, so theirs may lie one past the dtype's.
    if (high && high->wide_integer() != last + 1) last = read_integer_element(*high, dtype);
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
