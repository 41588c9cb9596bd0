// The generator keys of one tensor in a case file.
#pragma once

#include "cases/fill/fill.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

class FillReader {
 public:
  // Warns of keys that belong neither to the generator nor to `tensor_keys`.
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
  std::filesystem::path suite_folder_;
};

// A list, or one value. Throws Error for a value that the dtype cannot hold.
Tensor read_values(const Field& field, DType dtype);

}  // namespace opgauge
