"""Wrong on seven elements, and declines all but float32."""

import numpy as np
import opgauge

engine = opgauge.Engine("faulty")


@engine.kernel("ai.onnx.Abs")
def absolute(x):
    if x.dtype != np.float32:
        raise opgauge.Decline("float32 only")
    return x.copy() if x.size == 7 else np.abs(x)
