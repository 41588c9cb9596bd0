#include "kernels/copy/byte_floats.hpp"

#include <atomic>
#include <memory>

#include "core/small_float.hpp"

namespace opgauge::kernels {
namespace {

// Without a lock, which a forked child could find held.
template <class Entry, std::size_t Size, class EntryAt>
const Entry* table_for(DType dtype, const EntryAt& entry_at) {
  using Table = std::array<Entry, Size>;
  static std::array<std::atomic<const Table*>, dtype_table.size()> tables;
  std::atomic<const Table*>& shared = tables[static_cast<std::size_t>(dtype)];
  const Table* known = shared.load();
  if (known != nullptr) return known->data();
  auto table = std::make_unique<Table>();
  for (std::size_t i = 0; i < Size; ++i) (*table)[i] = static_cast<Entry>(entry_at(i));
  return (shared.compare_exchange_strong(known, table.get()) ? table.release() : known)->data();
}

}  // namespace

const float* values_of_byte_float(DType dtype) {
  return table_for<float, 256>(
      dtype, [=](std::size_t code) { return decode_small_float(info_of(dtype), code); });
}

const std::uint8_t* codes_of_byte_float(DType dtype) {
  return table_for<std::uint8_t, 65536>(dtype, [=](std::size_t bits) {
    return encode_small_float(info_of(dtype), decode_small_float(info_of(DType::bfloat16), bits));
  });
}

}  // namespace opgauge::kernels
