"""Each op as a NumPy user would write it.

NumPy has no float16 arithmetic of its own, so sums of float16 go through float32.
"""

from opgauge.engines._numpy_ops import (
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
