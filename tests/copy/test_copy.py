import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from opgauge.kernels import copy

DTYPES = ["?", "u1", "f2", ">i4", "f4", "f8", "c16", "S3", "M8[s]", "i1,f4", ml_dtypes.bfloat16]


def noise(shape, dtype, seed=0):
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    data = np.random.default_rng(seed).integers(0, 256, count, np.uint8)
    return data.view(dtype).reshape(shape)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=20))
def test_any_view_of_any_dtype_is_copied_bit_for_bit(data, shape):
    base = noise(shape, data.draw(st.sampled_from(DTYPES)))
    sliced = base[(*(data.draw(st.slices(side)) for side in shape), ...)]
    view = sliced.transpose(data.draw(st.permutations(range(len(shape)))))
    result = copy(view)
    assert (result.dtype, result.shape) == (view.dtype, view.shape)
    assert result.flags.c_contiguous
    assert result.tobytes() == view.tobytes()


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data())
def test_overlap_gives_what_numpy_gives(data):
    def window():
        top, left = (data.draw(st.integers(0, 8)) for _ in range(2))
        step, turned = data.draw(st.sampled_from([1, -1])), data.draw(st.booleans())
        return lambda a: (a.T if turned else a)[top : top + 12, left : left + 12][:, ::step]

    source, destination = window(), window()
    ours, theirs = noise((20, 20), "i2"), noise((20, 20), "i2")
    copy(source(ours), destination(ours))
    np.copyto(destination(theirs), source(theirs))
    np.testing.assert_array_equal(ours, theirs)


def test_out_keeps_its_gaps_and_is_returned():
    cells = np.full(12, -1, np.int32)
    out = cells.reshape(3, 4)[:, :2]
    assert copy(np.array([[1, 2, 3], [4, 5, 6]], np.int32).T, out) is out
    assert cells.tolist() == [1, 4, -1, -1, 2, 5, -1, -1, 3, 6, -1, -1]


def test_broadcasts_lists_and_fields_of_packed_records():
    assert copy(np.broadcast_to(np.arange(2), (2, 2))).tolist() == [[0, 1], [0, 1]]
    assert copy([[1, 2]]).tolist() == [[1, 2]]
    field = noise((50,), "i1,i4")["f1"]
    np.testing.assert_array_equal(copy(field), field)


def test_the_highest_rank_of_a_wide_dtype():
    view = noise((3, 2) + (1,) * 62, "c16").T
    assert copy(view).tobytes() == view.tobytes()


def test_a_large_transpose_on_any_number_of_threads():
    view = noise((1500, 2100), "u4").T
    for threads in (None, 1, 5):
        np.testing.assert_array_equal(copy(view, threads=threads), view)


def test_takes_any_dlpack_tensor():
    class Tensor:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    view, out = noise((5, 7), "i4").T, np.empty((7, 5), np.int32)
    copy(Tensor(view), Tensor(out))
    np.testing.assert_array_equal(out, view)
    np.testing.assert_array_equal(copy(Tensor(view)), view)


@pytest.mark.parametrize(
    ("src", "out", "error", "cause"),
    [
        (np.zeros(3), np.zeros(4), ValueError, r"shape \[3\], but the destination \[4\]"),
        (np.zeros(3), np.zeros(3, np.int64), ValueError, "float64, but the destination is int64"),
        (np.zeros(3), np.broadcast_to(0.0, 3), ValueError, "read-only"),
        (np.zeros(3), np.lib.stride_tricks.as_strided(np.zeros(1), [3], [0]), ValueError, "itself"),
        (np.zeros(3), [0, 0, 0], TypeError, "out is not an array"),
        (np.zeros(3, object), None, TypeError, "dtype object"),
        (np.ma.zeros(3), None, TypeError, "masked"),
    ],
)
def test_bad_arguments(src, out, error, cause):
    with pytest.raises(error, match=cause):
        copy(src, out)


def run_python(python, code, **variables):
    package = os.path.dirname(sys.modules["opgauge"].__path__[0])
    environment = {**os.environ, "PYTHONPATH": package, **variables}
    return subprocess.run([python, "-c", code], env=environment, capture_output=True, text=True)


def test_a_broken_profile_warns_and_does_not_stop_the_copy(tmp_path):
    (tmp_path / "host.json").write_text("{")
    code = "from opgauge.kernels import copy; print(copy([1, 2]), copy([3]))"
    run = run_python(sys.executable, code, OPGAUGE_HOST_PROFILE=str(tmp_path / "host.json"))
    assert run.stdout == "[1 2] [3]\n"
    assert run.stderr.count("host.json: parse error at line 1") == 1


@pytest.mark.skipif("OPGAUGE_TORCH_PYTHON" not in os.environ, reason="no Python with PyTorch")
def test_torch_tensors():
    code = """
import torch
from opgauge.kernels import copy
for dtype in torch.float32, torch.bfloat16, torch.complex64:
    view = torch.randn(40, 50, requires_grad=True).to(dtype).T
    result = copy(view)
    assert result.is_contiguous() and torch.equal(result, view)
print("done")
"""
    run = run_python(os.environ["OPGAUGE_TORCH_PYTHON"], code)
    assert run.stdout == "done\n", run.stderr
