import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opgauge
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from opgauge.kernels import unique

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def assert_as_numpy(x, *flags, axis=None):
    got, expected = unique(x, *flags, axis=axis), np.unique(x, *flags, axis=axis)
    assert type(got) is type(expected)
    for ours, theirs in zip(got, expected) if any(flags) else [(got, expected)]:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def run_script(source, python=sys.executable, **environment):
    package = str(Path(opgauge.__file__).parents[1])
    environment = {**os.environ, "PYTHONPATH": package, **environment}
    result = subprocess.run(
        [python, "-c", textwrap.dedent(source)], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from(DTYPES), st.tuples(st.booleans(), st.booleans(), st.booleans()))
def test_results_are_numpys(data, dtype, flags):
    shape = data.draw(hnp.array_shapes(max_side=6))
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    # NumPy keeps slices that hold a NaN apart.
    elements = hnp.from_dtype(np.dtype(dtype), allow_nan=axis is None)
    assert_as_numpy(data.draw(hnp.arrays(dtype, shape, elements=elements)), *flags, axis=axis)


def packed_field():
    records = np.zeros(50, [("flag", "u1"), ("key", "i4")])
    records["key"] = np.arange(50) % 7 - 3
    return records["key"]


BASE = np.arange(120).reshape(4, 5, 6) % 7


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize(
    "x",
    [
        BASE.T,
        BASE[::-1, ::2, 1:],
        np.broadcast_to(BASE[0, 0], (9, 6)),
        BASE.astype(">i4"),
        BASE.astype(">f8"),
        packed_field(),
        np.frombuffer(bytes(1) + BASE.tobytes(), BASE.dtype, offset=1),
        BASE.tolist(),
    ],
    ids=["transposed", "sliced", "broadcast", ">i4", ">f8", "field", "unaligned", "list"],
)
def test_any_layout(x, axis):
    assert_as_numpy(x, True, True, True, axis=axis)


def test_scalar_and_empty():
    values, inverse = unique(np.array(2.5), return_inverse=True)
    assert (values.tolist(), inverse.shape) == ([2.5], ())
    assert_as_numpy(np.zeros((0, 3), "f4"), True, True, True)
    assert_as_numpy(np.zeros((0, 3), "f4"), True, True, True, axis=0)


def test_keywords_reach_the_kernel():
    assert unique(np.array([8, 2, 8, 5]), sorted=False, threads=np.int8(1)).tolist() == [8, 2, 5]
    assert len(unique(np.array([np.nan, 7, np.nan]), equal_nan=False)) == 3


def test_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    values, counts = unique(np.array([1.5, -2, 1.5, -0.25], bfloat16), return_counts=True)
    assert values.dtype == bfloat16
    assert (values.astype("f4").tolist(), counts.tolist()) == ([-2, -0.25, 1.5], [1, 1, 2])


def test_any_dlpack_tensor():
    class Tensor:
        def __dlpack__(self, **options):
            return np.array([3, 1, 3]).__dlpack__(**options)

    assert unique(Tensor()).tolist() == [1, 3]


def test_results_are_writable_and_their_own():
    x = np.arange(100000)
    first = unique(x)
    first[:] = -1
    np.testing.assert_array_equal(unique(x), np.arange(100000))
    assert (first == -1).all()


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (BASE, {"axis": 3}, ValueError, "axis 3 is out of range for a tensor of rank 3"),
        (BASE, {"axis": 2**70}, ValueError, "axis .* out of range"),
        (BASE, {"axis": 1.0}, TypeError, "axis 1.0 is not an integer"),
        (BASE, {"threads": -2}, ValueError, "threads"),
        (np.zeros(3, "c8"), {"axis": 1}, ValueError, "axis 1 is out of range"),
        (np.zeros(3, np.longdouble), {}, TypeError, "unique: x"),
        (np.zeros(3, "i4,O"), {}, TypeError, "dtype object"),
        (None, {}, TypeError, "dtype object"),
        (np.ma.masked_equal(BASE, 1), {}, TypeError, "masked"),
    ],
)
def test_bad_arguments(x, options, error, message):
    with pytest.raises(error, match=message):
        unique(x, **options)


def test_failed_allocation_is_a_memory_error():
    with pytest.raises(MemoryError):
        unique(np.zeros((2**50, 0), "i1"), return_inverse=True, axis=0)


def test_longer_than_32_bits():
    x = np.zeros(2**31 + 5, "i1")  # untouched pages take no memory
    x[-2] = -3
    values, index, counts = unique(x, return_index=True, return_counts=True)
    assert (values.tolist(), index.tolist()) == ([-3, 0], [2**31 + 3, 0])
    assert counts.tolist() == [1, 2**31 + 4]


def test_several_threads_at_once():
    inputs = [np.random.default_rng(bits).integers(0, 2**bits, 100000) for bits in range(3, 60, 7)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: assert_as_numpy(x, False, True, True), inputs))


def test_without_vector_instructions():
    run_script(
        """
        import numpy as np
        from opgauge.kernels import unique
        x = np.random.default_rng(0).normal(size=50000).round(3)
        assert np.array_equal(unique(x), np.unique(x))
        """,
        OPGAUGE_DISABLE_CPU_FEATURES="ssse3",
    )


def test_torch_tensors_and_data_loaders(torch_python):
    run_script(
        """
        import torch
        from opgauge.kernels import unique

        x = torch.randint(-3, 3, (300, 3), generator=torch.Generator().manual_seed(0))
        for dtype in torch.int16, torch.int64, torch.float32, torch.bfloat16, torch.bool:
            for dim in None, 0, 1:
                y = x.to(dtype).requires_grad_(dtype.is_floating_point).T
                ours = unique(y, return_inverse=True, return_counts=True, axis=dim)
                theirs = torch.unique(y.detach(), return_inverse=True, return_counts=True, dim=dim)
                assert all(a.dtype == b.dtype and torch.equal(a, b) for a, b in zip(ours, theirs))
        for bad, error in [(x.to("meta"), ValueError), (x.to_sparse(), TypeError)]:
            try:
                unique(bad)
            except error:
                continue
            raise AssertionError(bad)

        keys = torch.randperm(200000) * 1000
        assert torch.equal(unique(keys), keys.sort().values)
        loader = torch.utils.data.DataLoader(
            [keys] * 4, None, num_workers=2, collate_fn=unique, multiprocessing_context="fork"
        )
        assert [torch.equal(batch, unique(keys)) for batch in loader] == [True] * 4
        """,
        torch_python,
    )
