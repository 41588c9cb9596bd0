#include "cases/npy.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include "cases/limits.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/packing.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npy_magic = "\x93NUMPY";

// ml_dtypes saves its types as void of their size.
std::string npy_code_of(DType dtype) {
  const char kind = numpy_has(dtype) ? static_cast<char>(info_of(dtype).kind) : 'V';
  return fmt::format("{}{}", kind, size_of(dtype));
}

// `type` is the header's text from the opening quote of its 'descr'.
DType dtype_of_descr(std::string_view type, std::optional<DType> meant) {
  const std::string_view code = type.size() > 4 ? type.substr(2, type.find(type[0], 2) - 2) : "";
  // PyTorch's 8-bit floats reach NumPy only as their bytes.
  if (meant && (code == npy_code_of(*meant) ||
                (code == "u1" && bit_size_of(*meant) == 8 && is_floating(*meant)))) {
    return *meant;
  }
  if (code == "f1") return DType::float8_e5m2;  // the one that ml_dtypes calls a float
  if (code == "V1") {
    fail(
        "its dtype is one-byte void, as ml_dtypes saves its small types; name which as the "
        "'dtype'");
  }
  for (const DTypeInfo& known : dtype_table) {
    if (code == npy_code_of(known.dtype)) return known.dtype;
  }
  fail("its dtype, {}, is not bool, an integer or a float", type.substr(0, type.find(',')));
}

// Its errors leave the path out.
class BinaryFile {
 public:
  explicit BinaryFile(const fs::path& path) {
    std::error_code error;
    remaining_ = fs::file_size(path, error);
    if (error) fail("cannot read: {}", error.message());
    stream_.open(path, std::ios::binary);
    if (!stream_) fail("cannot read: {}", std::strerror(errno));
  }

  void read(void* into, std::size_t bytes) {
    if (!stream_.read(static_cast<char*>(into), static_cast<std::streamsize>(bytes))) {
      fail("the file ends too soon");
    }
    remaining_ -= bytes;
  }

  // Checks that the rest of the file is this tensor.
  void expect(const Layout& layout, Packing packing) const {
    check_tensor_limits(layout);
    const std::uintmax_t bytes = byte_span_of(layout, packing).bytes;
    if (remaining_ == bytes) return;
    fail("the file holds {} bytes of data, but {} {} takes {}", remaining_, name_of(layout.dtype),
         format_shape(layout.shape), bytes);
  }

  Tensor read_tensor(const Layout& layout, Packing packing) {
    expect(layout, packing);
    const ByteSpan span = byte_span_of(layout, packing);
    const auto count = static_cast<std::int64_t>(span.bytes / size_of(layout.dtype));
    Tensor stored = Tensor::uninitialized(layout.dtype, {count});
    read(stored.data(), stored.bytes());
    if (layout.is_dense() && !is_sub_byte(layout.dtype)) return stored.reshaped(layout.shape);
    return gather(layout, stored.data() + span.origin, packing);
  }

 private:
  std::ifstream stream_;
  std::uintmax_t remaining_ = 0;
};

struct NpyHeader {
  Layout layout;
  bool big_endian = false;
};

// What follows the key in the header's Python dictionary.
std::string_view npy_entry(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

Shape parse_npy_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) fail("the header's shape is broken");
  Shape shape;
  for (const std::string& part : split(text.substr(1, end - 1), ',')) {
    // Python 2 wrote an L after each number.
    const char* last = part.data() + part.size() - (part.ends_with('L') ? 1 : 0);
    const auto [stop, error] = std::from_chars(part.data(), last, shape.emplace_back());
    if (error != std::errc() || stop != last) fail("the header's shape is broken");
  }
  return shape;
}

NpyHeader read_npy_header(BinaryFile& file, std::optional<DType> meant) {
  std::array<char, 8> start{};
  file.read(start.data(), start.size());
  if (std::string_view(start.data(), npy_magic.size()) != npy_magic) {
    fail("this is no .npy file; write it with numpy.save");
  }
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail(".npy version {} is unknown; 1 to 3 are read", version);
  std::uint32_t length = 0;
  file.read(&length, version == 1 ? 2 : 4);
  if (length > 1 << 20) fail("the header is longer than 1 MiB");
  std::string text(length, ' ');
  file.read(text.data(), length);

  const std::string_view type = npy_entry(text, "descr");
  NpyHeader header{{dtype_of_descr(type, meant), parse_npy_shape(npy_entry(text, "shape"))},
                   type[1] == '>'};
  file.expect(header.layout, Packing::one_per_byte);
  if (npy_entry(text, "fortran_order").starts_with("True")) {
    const Shape& shape = header.layout.shape;
    const Shape reversed = dense_strides(Shape(shape.rbegin(), shape.rend()));
    header.layout.strides.assign(reversed.rbegin(), reversed.rend());
  }
  return header;
}

template <class Read>
auto read_binary(const fs::path& path, Read read) {
  try {
    BinaryFile file(path);
    return read(file);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace

Tensor read_npy(const fs::path& path, std::optional<DType> meant) {
  return read_binary(path, [&](BinaryFile& file) {
    const NpyHeader header = read_npy_header(file, meant);
    Tensor tensor = file.read_tensor(header.layout, Packing::one_per_byte);
    const std::size_t width = size_of(part_of(tensor.dtype()));
    for (std::size_t at = 0; header.big_endian && at < tensor.bytes(); at += width) {
      std::reverse(tensor.data() + at, tensor.data() + at + width);
    }
    return tensor;
  });
}

Layout read_npy_layout(const fs::path& path, std::optional<DType> meant) {
  Layout layout =
      read_binary(path, [&](BinaryFile& file) { return read_npy_header(file, meant); }).layout;
  layout.strides.clear();
  return layout;
}

void check_npy_suits(const Layout& stored, const Layout& wanted) {
  const bool as_float32 = is_floating(wanted.dtype) && !numpy_has(wanted.dtype);
  const bool as_any_integer =
      wanted.dtype == DType::int64 || (is_integer(wanted.dtype) && is_sub_byte(wanted.dtype));
  const bool converts = (as_any_integer && !is_inexact(stored.dtype)) ||
                        (as_float32 && stored.dtype == DType::float32);
  if ((stored.dtype == wanted.dtype || converts) && shape_fits(stored.shape, wanted.shape)) return;
  fail("the file holds {} {}, but the case needs {} {}", name_of(stored.dtype),
       format_shape(stored.shape), name_of(wanted.dtype), format_shape(wanted.shape));
}

Tensor read_npy_as(const fs::path& path, const Layout& wanted) {
  const Tensor stored = read_npy(path, wanted.dtype);
  try {
    check_npy_suits({stored.dtype(), stored.shape()}, wanted);
    const bool narrows = is_sub_byte(wanted.dtype) && is_integer(wanted.dtype);
    for (std::int64_t i = 0; narrows && i < stored.size(); ++i) {
      const double value = stored.get(i);
      if (value >= lowest_of(wanted.dtype) && value <= largest_of(wanted.dtype)) continue;
      fail("element {} is {}, which does not fit {}; store one element a byte, not packed", i,
           value, name_of(wanted.dtype));
    }
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  return stored.converted(wanted.dtype);
}

void write_npy(const fs::path& path, const Tensor& tensor) {
  std::string extents;
  for (const std::int64_t extent : tensor.shape()) extents += fmt::format("{},", extent);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                  size_of(tensor.dtype()) == 1 ? '|' : '<', npy_code_of(tensor.dtype()), extents);
  // The format wants the data to start at a multiple of 64 bytes.
  constexpr std::size_t preamble = 10;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  std::string contents(npy_magic);
  contents += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(tensor.data<char>(), tensor.bytes());
  write_file_atomically(path, contents);
}

Tensor read_blob(const fs::path& path, const Layout& layout) {
  return read_binary(path,
                     [&](BinaryFile& file) { return file.read_tensor(layout, Packing::packed); });
}

}  // namespace opgauge
