"""Each op as a PyTorch user would write it."""

from opgauge.engines._torch_ops import (
    attention,
    casts,
    elementwise,
    indexing,
    movement,
    normalization,
    products,
    reductions,
    windows,
)

BUILDERS = {
    **attention.BUILDERS,
    **casts.BUILDERS,
    **elementwise.BUILDERS,
    **indexing.BUILDERS,
    **movement.BUILDERS,
    **normalization.BUILDERS,
    **products.BUILDERS,
    **reductions.BUILDERS,
    **windows.BUILDERS,
}
