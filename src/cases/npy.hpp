// Tensors in files: NumPy's .npy, and headerless blobs. Failures throw Error with the path.
#pragma once

#include <filesystem>

#include "core/layout.hpp"

namespace opgauge {

// Takes either byte order and Fortran order. Two-byte void is bfloat16, as ml_dtypes stores it.
// One-byte void may be any of its smaller types, so it needs the dtype that is `meant`.
Tensor read_npy(const std::filesystem::path& path, std::optional<DType> meant = {});
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

// The dtype and shape. Reads only the header, and checks the file's size against it.
Layout read_npy_layout(const std::filesystem::path& path, std::optional<DType> meant = {});

// Throws Error unless what is stored can stand for what is wanted. Extents must agree where they
// are known. An int64 or a sub-byte integer may be stored as another integer, and a float that
// NumPy lacks as float32.
void check_npy_suits(const Layout& stored, const Layout& wanted);
// In the wanted dtype, if the file suits.
Tensor read_npy_as(const std::filesystem::path& path, const Layout& wanted);

// Little-endian, laid out by the strides, and with sub-byte elements packed.
Tensor read_blob(const std::filesystem::path& path, const Layout& layout);

}  // namespace opgauge
