#include "gpu_kernels/sort/sort.hpp"

#include "core/error.hpp"
#include "device/launch_log.hpp"
#include "gpu_kernels/sort/cub.hpp"

namespace opgauge::gpu_kernels {
namespace {

#include "gpu_kernels/sort/radix.cl"
#include "gpu_kernels/sort/scan.cl"

std::string scan_text(int variant) {
  return text_for(static_cast<Widths>(variant)) +
#include "scan.cl.inc"
      ;
}

std::string radix_text(int variant) {
  return text_for(static_cast<Widths>(variant)) +
#include "radix.cl.inc"
      ;
}

#ifdef OPGAUGE_WITH_CUB
constexpr bool has_cub = true;
#else
constexpr bool has_cub = false;
#endif

// CUB is built for narrow positions alone, since each instantiation is slow to compile.
bool cub_serves(const Queue& queue, Widths widths) {
  if constexpr (has_cub) return queue.traits().is_cuda && widths != Widths::wide && cub_can_run();
  return false;
}

// Like CUB's own functions, `call` first says how much scratch it needs, and then runs.
template <class Call>
void run_cub(Queue& queue, Call call) {
  std::size_t bytes = 0;
  const char* error = call(nullptr, bytes);
  if (error == nullptr) error = call(queue.allocate(bytes).get(), bytes);
  if (error != nullptr) fail("CUB failed: {}", error);
}

template <class T>
T* address_in(void* memory, i64 offset) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(memory) + offset);
}

void sort_with_cub(Queue& queue, Widths widths, void* memory, Twin& keys, Twin* payloads, i64 count,
                   int bits) {
  LaunchLog::note([] { return KernelResources{"cub::DeviceRadixSort"}; });
  CubSort job{
      .keys = {address_in<void>(memory, keys.current), address_in<void>(memory, keys.spare)},
      .wide_keys = widths != Widths::narrow,
      .count = static_cast<int>(count),
      .bits = bits,
      .stream = queue.traits().stream};
  if (payloads != nullptr) {
    job.payloads[0] = address_in<u32>(memory, payloads->current);
    job.payloads[1] = address_in<u32>(memory, payloads->spare);
  }
  if constexpr (has_cub) {
    run_cub(queue,
            [&](void* scratch, std::size_t& bytes) { return cub_sort(scratch, bytes, job); });
  }
  if (job.keys_moved) keys.flip();
  if (payloads != nullptr && job.payloads_moved) payloads->flip();
}

}  // namespace

std::string text_for(Widths widths) {
  return fmt::format("typedef u{} Key;\ntypedef u{} Position;\n", 8 * key_bytes(widths),
                     8 * position_bytes(widths)) +
#include "sums.cl.inc"
      ;
}

GroupProgram scan_program(Widths widths) {
  return {scan_text, static_cast<int>(widths == Widths::wide ? widths : Widths::narrow)};
}

GroupProgram radix_program(Widths widths) {
  return {radix_text, static_cast<int>(widths)};
}

void sort(Queue& queue, Widths widths, void* memory, Twin& keys, Twin* payloads, i64 count,
          int bits) {
  if (count < 2 || bits == 0) return;
  if (cub_serves(queue, widths)) {
    return sort_with_cub(queue, widths, memory, keys, payloads, count, bits);
  }
  const i64 tiles = divide_up(count, SCAN_TILE);
  const std::shared_ptr<void> starts = queue.allocate(DIGITS * tiles * position_bytes(widths));
  void* const buffers[] = {memory, starts.get()};
  Twin none;
  Twin& carried = payloads != nullptr ? *payloads : none;
  for (int shift = 0; shift < bits; shift += DIGIT_BITS) {
    const RadixJob job{{keys.current, keys.spare},
                       {carried.current, carried.spare},
                       count,
                       payloads != nullptr,
                       shift};
    queue.launch(radix_program(widths), "count_digits", tiles, bytes_of(job), buffers);
    scan(queue, widths, {starts.get()}, DIGITS * tiles);
    queue.launch(radix_program(widths), "deal_digits", tiles, bytes_of(job), buffers);
    keys.flip();
    carried.flip();
  }
}

void scan(Queue& queue, Widths widths, DeviceAddress entries, i64 count) {
  if constexpr (has_cub) {
    if (cub_serves(queue, widths)) {
      LaunchLog::note([] { return KernelResources{"cub::DeviceScan"}; });
      return run_cub(queue, [&](void* scratch, std::size_t& bytes) {
        return cub_scan(scratch, bytes, address_in<u32>(entries.memory, entries.offset),
                        static_cast<int>(count), queue.traits().stream);
      });
    }
  }
  const i64 tiles = divide_up(count, SCAN_TILE);
  const std::shared_ptr<void> totals = queue.allocate(tiles * position_bytes(widths));
  const ScanJob job{entries.offset, count};
  void* const buffers[] = {entries.memory, totals.get()};
  queue.launch(scan_program(widths), "scan_tiles", tiles, bytes_of(job), buffers);
  if (tiles <= 1) return;
  scan(queue, widths, {totals.get()}, tiles);
  queue.launch(scan_program(widths), "add_totals", tiles, bytes_of(job), buffers);
}

}  // namespace opgauge::gpu_kernels
