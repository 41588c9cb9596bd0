"""A whole engine in Python: opgauge bench cases/ai.onnx.Abs --engine examples/abs.py"""

import numpy as np
import opgauge

engine = opgauge.Engine("mine")


@engine.kernel("ai.onnx.Abs")
def absolute(x: np.ndarray) -> np.ndarray:
    return np.abs(x)
