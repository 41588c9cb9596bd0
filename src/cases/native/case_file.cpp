#include "cases/native/case_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cases/claims.hpp"
#include "cases/native/case_source.hpp"
#include "cases/native/derive_reader.hpp"
#include "cases/native/dims_reader.hpp"
#include "cases/native/metrics_reader.hpp"
#include "cases/native/model_use.hpp"
#include "cases/native/node_reader.hpp"
#include "cases/native/sweep.hpp"
#include "cases/native/tensor_reader.hpp"
#include "cases/native/tunables_reader.hpp"
#include "cases/reading.hpp"
#include "cases/selection.hpp"
#include "cases/skip_native.hpp"
#include "core/text.hpp"
#include "machine/features.hpp"

namespace opgauge {
namespace {

// The nearest enclosing folder that is named like "ai.onnx.Add" or "com.microsoft.Gelu".
std::string op_of_folder(const std::filesystem::path& file) {
  std::error_code ignored;
  auto folder = std::filesystem::absolute(file, ignored).lexically_normal().parent_path();
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    std::string name = folder.filename().string();
    if (is_named_like_an_op(name)) return name;
  }
  return "";
}

std::string read_op(const Field& the_case, const std::string& file_op) {
  if (const auto nodes = the_case.find("nodes")) {
    std::string name;
    for (const Field& node : nodes->items()) {
      name += (name.empty() ? "" : "+") + full_op_name(node.at("op").string());
    }
    return name;
  }
  const auto own = the_case.find("op");
  std::string op = own ? full_op_name(own->string()) : file_op;
  if (op.empty()) the_case.fail("no op is named; add \"op\" to the file or the case");
  return op;
}

void check_attribute_names(const Node& node, const Field& the_case) {
  const OpSchema* schema = find_schema(node);
  const auto attributes = the_case.find("attrs");
  for (const Field& entry : attributes ? attributes->members() : std::vector<Field>{}) {
    if (std::ranges::count(schema->attributes, entry.key(), &AttributeSchema::name) == 0 &&
        !supplied_slot(schema, entry)) {
      entry.fail("{} has no such attribute", node.op);
    }
  }
}

SkipNative read_skip_native(const Field& field) {
  for (const Field& member : field.members()) {
    if (member.key() == "vendors" || member.key() == "reason") continue;
    member.fail("skip_native takes no such key{}", suggestion(member.key(), {"vendors", "reason"}));
  }
  const std::vector<std::string> vendors = field.at("vendors").words();
  const std::string reason = field.at("reason").string();
  return field.attempt([&] { return make_skip_native(vendors, reason); });
}

void read_requirements(Case& the_case, const Field& field, const SuiteOptions& options) {
  field.warn_of_other_keys({"cpu_features", "device", "features", "limits"});
  if (const auto features = field.find("cpu_features")) {
    for (const std::string& list : features->words()) {
      for (const std::string& name : split(list, ',')) {
        features->attempt([&] { check_cpu_feature_name(name); });
        the_case.required_cpu_features.push_back(name);
      }
    }
  }
  if (const auto device = field.find("device")) {
    const std::string kind = lower_case(trim(device->string()));
    const auto& kinds = options.device_kinds;
    if (std::find(kinds.begin(), kinds.end(), kind) == kinds.end()) {
      device->fail("unknown device kind '{}'{}", kind, suggestion(kind, kinds));
    }
    the_case.required_device = kind;
  }
}

// The keys that a file and a case share.
void read_policies(Case& the_case, const Field& owner, const SuiteOptions& options) {
  if (const auto tags = owner.find("tags")) {
    std::set<std::string> seen(the_case.tags.begin(), the_case.tags.end());
    for (const std::string& tag : tags->words()) {
      if (seen.insert(tag).second) the_case.tags.push_back(tag);
    }
  }
  if (owner.has_key("skip_native")) {
    auto& markers = the_case.skip_native;
    markers.insert(markers.begin(), read_skip_native(owner.at("skip_native")));
  }
  if (const auto needs = owner.find("requires")) read_requirements(the_case, *needs, options);
}

std::string read_preset(const Field& field) {
  const std::vector<std::string> presets = {"smoke", "stress", "model", "edge", "none"};
  const std::string preset = lower_case(trim(field.string()));
  if (std::find(presets.begin(), presets.end(), preset) == presets.end()) {
    field.warn(fmt::format("unknown preset '{}'{}", preset, suggestion(preset, presets)));
  }
  return preset == "none" ? "" : preset;
}

// The usual one, unless ONNX lacks the op there.
int default_opset(const std::string& op) {
  if (op == "ai.onnx.Upsample") return 9;
  if (op == "ai.onnx.Scatter") return 10;
  const OpSchema* schema = find_schema(onnx_op_name(op));
  return std::max(Node{}.opset, schema != nullptr ? schema->since : 0);
}

class CaseFileReader {
 public:
  CaseFileReader(Document& document, const std::filesystem::path& suite_folder,
                 const SuiteOptions& options)
      : root_(document.root()), suite_folder_(suite_folder), options_(options) {}

  std::vector<Case> read() && {
    root_.warn_of_other_keys({"cases", "op", "fixtureArrays", "opset", "tags", "requires",
                              "skip_native", "version", "provenance", "tunables", "tunableSpace",
                              "skipGpu", "allowNaN", "$schema", "precision", "usageCase"});
    if (const auto version = root_.find("version"); version && version->integer() != 1) {
      version->fail("this opgauge reads version 1 of the case format; update it");
    }
    const std::vector<Field> entries = root_.at("cases").items();
    const auto op = root_.find("op");
    op_ = op ? full_op_name(op->string()) : op_of_folder(root_.document().file());
    if (op_.empty() && !entries.empty() &&
        std::none_of(entries.begin(), entries.end(), [](const Field& entry) {
          return entry.has_key("op") || entry.has_key("nodes");
        })) {
      root_.fail(
          R"(no op is named; add one, as "op": "ai.onnx.Add", or put the file in a folder of that name)");
    }
    if (entries.empty()) root_.at("cases").warn("the list is empty");
    for (std::size_t index = 0; index < entries.size(); ++index) read_entry(entries[index], index);
    root_.document().reject_duplicate_keys();
    share_claims_ids(cases_);
    return std::move(cases_);
  }

 private:
  void read_entry(const Field& entry, std::size_t index) {
    const std::filesystem::path& file = root_.document().file();
    Case named{.name = fmt::format("{}-{}", file.stem().string(), index),
               .file = file,
               .place = entry.place(),
               .claims_file = std::filesystem::path(file).replace_extension(".support.json")};
    try {
      if (const auto name = entry.find("name")) {
        const std::string text = name->is_number() ? name->excerpt() : name->string();
        if (!trim(text).empty()) named.name = trim(text);
      }
      if (!entry.find("sweep")) named.op = read_op(entry, op_);
      root_.document().reject_duplicate_keys(entry.path());
      expand_sweep(entry, [&](const Field& field, const SweepPoint& point) {
        Case& the_case = cases_.emplace_back(named);
        the_case.name += point.ending;
        the_case.sweep = point.coordinates;
        the_case.claims_id = the_case.name;
        record_failure(the_case, [&] { read_case(the_case, field); });
      });
    } catch (const Error& error) {
      named.invalid_reason = error.what();
      cases_.push_back(std::move(named));
    }
  }

  // What selects a case comes first, so that a bad one is selected as a good one would be.
  void read_case(Case& the_case, const Field& field) {
    field.warn_of_other_keys(
        {"name",     "inputs", "outputs",    "attrs",        "args",         "vars",
         "preset",   "bench",  "tolerance",  "relTolerance", "rmsTolerance", "expectError",
         "op",       "opset",  "tags",       "requires",     "skip_native",  "nodes",
         "sweep",    "tier",   "provenance", "tunables",     "tunableSpace", "skipGpu",
         "allowNaN", "dims",   "derive",     "precision"});
    the_case.op = read_op(field, op_);
    if (the_case.sweep.empty()) the_case.model_use = read_model_use(field);
    if (const auto preset = field.find("preset")) the_case.preset = read_preset(*preset);
    if (const auto tier = field.find("tier")) {
      const auto& tiers = tier_names();
      if (std::find(tiers.begin(), tiers.end(), tier->string()) == tiers.end()) {
        tier->fail("unknown tier{}", suggestion(tier->string(), tiers));
      }
      the_case.tier = tier->string();
    }
    const auto bench = field.find("bench");
    if (bench) {
      bench->warn_of_other_keys({"primary", "metrics", "bytes"});
      if (const auto primary = bench->find("primary")) the_case.primary = primary->boolean();
    }
    read_policies(the_case, root_, options_);
    read_policies(the_case, field, options_);
    if (const auto expected = field.find("expectError")) {
      // A string or an object describes the error.
      the_case.expect_error = expected->is_string() ? lower_case(expected->string()) != "false"
                                                    : expected->is_object() || expected->boolean();
    }

    the_case.dims = read_dims(field);
    const Json resolved = with_formulas_resolved(field, the_case.dims);
    read_computation(the_case, resolved.is_null() ? field : field.replaced_by(resolved));
    if (!the_case.dims.empty()) the_case.source = source_of(field);
  }

  // A case that does not fit ONNX's op at the default opset may mean a later opset. One that names
  // the op without its domain may mean an op of its own.
  void read_problem_as_meant(Case& the_case, const Field& field, int opset) const {
    const Node node{onnx_op_name(the_case.op), opset};
    const Case unread = the_case;
    const auto reads_as = [&](const Node& other) {
      the_case = unread;
      try {
        read_problem(the_case, field, other, suite_folder_);
        return true;
      } catch (const Error&) {
        return false;
      }
    };
    const bool may_be_own = node.op != the_case.op;
    try {
      if (may_be_own) check_attribute_names(node, field);
      read_problem(the_case, field, node, suite_folder_);
    } catch (const Error& misfit) {
      const bool states_opset = field.find("opset") || root_.find("opset");
      if (!states_opset && node.op == "ai.onnx.Attention" && reads_as({node.op, opset + 1})) return;
      if (!may_be_own || !reads_as({the_case.op, opset})) throw;
      the_case.warnings.push_back(
          fmt::format("{} is taken as an op of your own, since it is not ONNX's: {}", the_case.op,
                      misfit.what()));
    }
  }

  void read_computation(Case& the_case, const Field& field) const {
    const int opset = read_opset(field, read_opset(root_, default_opset(the_case.op)));
    read_problem_as_meant(the_case, field, opset);
    for (const Field* owner : {&root_, &field}) {
      if (const auto precision = owner->find("precision")) {
        const std::string& name = precision->string();
        the_case.problem.precision = precision->attempt([&] { return parse_precision(name); });
      }
      read_tunables(the_case, *owner);
    }
    if (const auto derive = field.find("derive")) {
      the_case.derivation = read_derivation(the_case, *derive, opset, suite_folder_);
    }
    if (!the_case.expect_error) read_metrics(the_case, field);
  }

  std::shared_ptr<const CaseSource> source_of(const Field& entry) {
    if (!source_file_) {
      Json heading;
      for (const Field& member : root_.members()) {
        if (member.key() != "cases") heading[member.key()] = member.json();
      }
      if (!op_.empty()) heading["op"] = op_;
      source_file_ = std::make_shared<CaseSource::File>(CaseSource::File{
          root_.document().file(), suite_folder_, options_, std::make_shared<Json>(heading)});
    }
    return std::make_shared<CaseSource>(
        CaseSource{source_file_, std::make_shared<Json>(entry.json())});
  }

  Field root_;
  const std::filesystem::path& suite_folder_;
  const SuiteOptions& options_;
  std::string op_;
  std::shared_ptr<const CaseSource::File> source_file_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> read_case_file(Document& document, const std::filesystem::path& suite_folder,
                                 const SuiteOptions& options) {
  return CaseFileReader(document, suite_folder, options).read();
}

}  // namespace opgauge
