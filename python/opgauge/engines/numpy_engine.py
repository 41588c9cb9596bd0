"""NumPy as an engine."""

from __future__ import annotations

import warnings

import numpy as np

import opgauge
from opgauge.engines._aliases import updating_aliases
from opgauge.engines._nodes import Framework, Kernel, onnx_ops, prepare_nodes
from opgauge.engines._numpy_ops import BUILDERS
from opgauge.engines._numpy_ops.common import native_dtype

engine = opgauge.Engine("numpy", version=np.__version__, framework=True)

# Infinities and NaN are ordinary test values here.
np.seterr(all="ignore")
warnings.filterwarnings("ignore", "Mean of empty slice")

# These look at no element, and so take those of ml_dtypes too.
_ONLY_MOVING = onnx_ops(
    "Compress Concat Constant DepthToSpace Expand Flatten Gather GatherElements GatherND Identity "
    "Reshape ReverseSequence Shape Size Slice SpaceToDepth Split Squeeze TensorScatter Tile "
    "Transpose Unsqueeze Where"
)

_NUMPY = Framework(
    "NumPy",
    BUILDERS,
    tensor=np.asarray,
    filled=lambda shape, dtype, value: np.full(shape, value, dtype),
    rehearses_last=False,
)


@engine.prepare("*")
def prepare(*_: object, problem: opgauge.Problem) -> Kernel:
    if not all(node.op in _ONLY_MOVING for node in problem.nodes):
        for descriptor in filter(None, (*problem.inputs, *problem.outputs)):
            native_dtype(descriptor.dtype)
    return updating_aliases(prepare_nodes(_NUMPY, problem), problem)
