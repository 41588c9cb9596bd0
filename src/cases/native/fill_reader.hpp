// The generator keys of one tensor in a case file.
#pragma once

#include "cases/fill/fill.hpp"
#include "cases/native/value_reader.hpp"

namespace opgauge {

class FillReader {
 public:
  // Keys that belong neither to the generator nor to `tensor_keys` go to check_tensor_keys.
  FillReader(const Field& tensor, std::vector<std::string_view> tensor_keys,
             std::filesystem::path suite_folder);

  // The length of a list of values, or the layout in a file's header: for what a case leaves out.
  std::optional<std::int64_t> listed_count() const;
  std::optional<Layout> stored_layout(std::optional<DType> meant) const;
  bool is_file() const { return kind_ == "file"; }

  // True if it names a file that is not below the case file's own folder.
  bool reaches_upward() const;

  // Empty if the tensor names no generator. Only a file suits a layout with unknown extents.
  std::optional<Fill> read(const Layout& layout, std::optional<std::int64_t> default_axis) const;

 private:
  std::filesystem::path file() const;
  Field values() const;
  double number_or(std::string_view key, double otherwise) const;
  decltype(Fill::recipe) recipe(const Layout& layout, std::optional<std::int64_t> axis) const;
  fills::Keys keys(const Layout& layout, std::optional<std::int64_t> axis) const;
  fills::LinearMod linear_mod(DType dtype) const;
  ValueRange range(DType dtype) const;

  Field settings_;  // the tensor, or its `data`
  std::optional<Field> seed_;
  std::string_view kind_;
  bool signed_by_default_ = false;
  std::filesystem::path suite_folder_;
};

}  // namespace opgauge
