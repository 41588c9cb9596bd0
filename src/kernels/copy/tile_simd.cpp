// Compiles the tiles' loops once for each instruction set, and chooses among them.
#include "kernels/common/targets.hpp"
#include "kernels/copy/tile.hpp"
#include "machine/dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/tile_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which must come first.
#include "kernels/copy/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE {
namespace tiles {

using model::TileMethod;

void fence_streams() {
  hwy::FlushStream();
}

template <class T>
TileFunction stepped_runs_for(std::int64_t src_step) {
  constexpr std::int64_t width = sizeof(T);
  switch (src_step) {
    case -width:
      return move_stepped_runs<T, -1>;
    case 0:
      return move_stepped_runs<T, 0>;
    case 2 * width:
      return move_stepped_runs<T, 2>;
    case 3 * width:
      return move_stepped_runs<T, 3>;
    case 4 * width:
      return move_stepped_runs<T, 4>;
    default:
      return move_strided_runs<width>;
  }
}

template <std::int64_t Width>
TileFunctions functions_for(const model::CopyView& view, const model::CopyPlan& plan) {
  const model::CopyAxis& inner = view.axes[0];
  if (plan.method == TileMethod::gather) {
    return {model::moves_lines(view, plan) ? gather_lines : gather_tile<Width>};
  }
  if (plan.method == TileMethod::runs && inner.src == Width && inner.dst == Width) {
    if (plan.streamed && !plan.staged) return {move_dense_runs<Width, true>};
    if (Width == model::widest_element && model::packs_runs(view, plan)) {
      constexpr TileFunction packed[] = {move_packed_runs<32>, move_packed_runs<64>,
                                         move_packed_runs<128>, move_packed_runs<256>,
                                         move_packed_runs<512>};
      return {packed[__builtin_ctzll(inner.extent) - 1]};
    }
    const bool is_short = inner.extent * Width <= model::max_short_run_bytes;
    return {is_short ? move_short_runs<Width> : move_dense_runs<Width, false>};
  }
  if constexpr (Width < model::widest_element) {
    using T = hwy::UnsignedFromSize<Width>;
    constexpr TileFunction interleaves[] = {interleave_tile<T, 2>, interleave_tile<T, 3>,
                                            interleave_tile<T, 4>};
    constexpr TileFunction deinterleaves[] = {deinterleave_tile<T, 2>, deinterleave_tile<T, 3>,
                                              deinterleave_tile<T, 4>};
    if (plan.method == TileMethod::interleave) return {interleaves[plan.rows - 2]};
    if (plan.method == TileMethod::deinterleave) return {deinterleaves[plan.columns - 2]};
    if (plan.method == TileMethod::transpose)
      return {.move = transpose_tile<T>, .move_strips = move_strips<T>};
    if (inner.dst == Width) return {stepped_runs_for<T>(inner.src)};
  }
  return {move_strided_runs<Width>};
}

}  // namespace tiles

TileFunctions tile_functions_for(const model::CopyView& view, const model::CopyPlan& plan) {
  constexpr decltype(&tiles::functions_for<1>) by_width[] = {
      tiles::functions_for<1>, tiles::functions_for<2>, tiles::functions_for<4>,
      tiles::functions_for<8>, tiles::functions_for<16>};
  TileFunctions functions = by_width[__builtin_ctzll(view.width)](view, plan);
  functions.flush = plan.streamed ? tiles::flush_tile<true> : tiles::flush_tile<false>;
  functions.fence = tiles::fence_streams;
  return functions;
}

}  // namespace opgauge::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opgauge::kernels {

HWY_EXPORT(tile_functions_for);

TileFunctions select_tile_functions(const model::CopyView& view, const model::CopyPlan& plan) {
  apply_cpu_mask_to_dispatch();
  return HWY_DYNAMIC_DISPATCH(tile_functions_for)(view, plan);
}

}  // namespace opgauge::kernels
#endif
