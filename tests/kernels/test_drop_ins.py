"""The dtypes and functions that make `unique` and `copy` stand in for NumPy's."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from opgauge import kernels
from opgauge.kernels import copy, unique, unique_consecutive

RANDOM = np.random.default_rng(0)
NAN = float("nan")


def drawn(pool, dtype, shape=(40, 6)):
    return np.array(pool, dtype)[RANDOM.integers(0, len(pool), shape)]


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert repr(ours.tolist()) == repr(theirs.tolist())


RECORD = [("id", ">i2"), ("name", "U2"), ("at", [("day", "M8[D]"), ("weight", "f4")])]
ARRAYS = {
    "dates": drawn(["2020-01-01", "NaT", "1890-05-05", "1970-01-01"], "M8[s]"),
    "swapped-durations": drawn([3, "NaT", -(2**63) + 1, 2**63 - 1], ">m8[ms]"),
    "complex": drawn([1 + 2j, 1 - 2j, -1, 3j], "c8"),
    "complex-nans": drawn([2, complex(NAN, 1), complex(5, NAN), complex(1, NAN), 9j], "c16"),
    "bytes": drawn([b"", b"a", b"a\0b", b"\xff", b"ab"], "S3"),
    "text": drawn(["", "é", "z", "日本", "\U0001f600", "za"], "U2"),
    "swapped-text": drawn(["\u0100", "\u00ff", "b"], ">U1"),
    "strided-text": drawn(["one", "two", "three"], "U5")[::-2, ::3],
    "long-text": drawn([f"{'x' * 40}{i}" for i in range(30)], "U43"),
    "raw": drawn([b"ab", b"\x80a", b"aa"], "V2"),
    "records": drawn([(i % 3 - 1, "ab"[i % 2], (i % 5, -i % 4)) for i in range(40)], RECORD),
    "one-record": np.array((1, 2.5), "i1,f8"),
    "no-text": np.zeros((0, 3), "U2"),
    "no-records": np.zeros(0, RECORD),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique_gives_what_numpy_gives(name, equal_nan):
    x = ARRAYS[name]
    expected = np.unique(x, True, True, True, equal_nan=equal_nan)
    assert_same(unique(x, True, True, True, equal_nan=equal_nan), expected)
    assert_same([unique(x, equal_nan=equal_nan)], expected[:1])


@pytest.mark.parametrize("name", ["complex", "bytes", "text", "records"])
@pytest.mark.parametrize("axis", [0, -1])
def test_slices_of_other_dtypes(name, axis):
    x = np.tile(ARRAYS[name][:12, :2], (3, 2))
    assert_same(unique(x, True, True, True, axis), np.unique(x, True, True, True, axis))


def test_order_of_appearance_and_fields_that_are_arrays():
    assert unique(["b", "c", "a", "c"], sorted=False).tolist() == ["b", "c", "a"]
    x = np.array([([2, 1], NAN), ([1, 9], 0), ([2, 1], NAN)], [("at", "i4", 2), ("w", "f8")])
    assert unique(x, return_inverse=True)[1].tolist() == [1, 0, 1]
    assert unique(x, return_inverse=True, equal_nan=False)[1].tolist() == [1, 0, 2]


@pytest.mark.parametrize("name", ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"])
def test_every_float_of_8_bits(name):
    x = RANDOM.permutation(512).astype(np.uint8).view(getattr(ml_dtypes, f"float8_{name}"))
    values, *rest = unique(x, True, True, True)
    assert values.tobytes() == x[rest[0]].tobytes()
    assert_same(rest, np.unique(x.astype(np.float32), True, True, True)[1:])


@pytest.mark.parametrize(
    "column_of",
    [
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype="int64[pyarrow]"),
        lambda values: pd.Series(values, dtype="Int64").astype("category"),
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values]),
    ],
)
def test_a_column_is_refused_only_if_its_nulls_would_merge_integers(column_of):
    large = [2**53 + 1, 2**53]
    with pytest.raises(ValueError, match="with nulls"):
        unique(column_of([*large, None]))
    assert unique(column_of(large)).tolist() == large[::-1]
    np.testing.assert_array_equal(unique(column_of([2, None, 1, 2])), [1, 2, NAN])


def test_a_column_of_large_floats_is_taken():
    np.testing.assert_array_equal(unique(pl.Series([1e30, None])), [1e30, NAN])


@pytest.mark.parametrize("name", ["unique_counts", "unique_inverse", "unique_all"])
def test_the_array_api(name):
    x = drawn([3, NAN, -1], "f4")
    ours, theirs = getattr(kernels, name)(x), getattr(np, name)(x)
    assert ours._fields == theirs._fields
    assert_same([ours.values, kernels.unique_values(x)], [theirs.values] * 2)
    if name != "unique_inverse":  # whose order among NaNs NumPy leaves to an unstable sort
        assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", ["i1", "i8", "f4", "U1", "M8[D]"])
@pytest.mark.parametrize("shape", [(0,), (1,), (200001,)])
def test_consecutive_elements(dtype, shape):
    x = RANDOM.integers(0, 3, shape).astype(dtype)
    starts = np.concatenate([[True][: x.size], x[1:] != x[:-1]]).astype(bool)
    counts = np.diff(starts.nonzero()[0], append=x.size)
    assert_same(unique_consecutive(x, True, True), [x[starts], starts.cumsum() - 1, counts])


def test_consecutive_slices_and_nans():
    x = np.array([[1, 2], [1, 2], [NAN, 0], [NAN, 0], [-0.0, 1], [0.0, 1], [1, 2]])
    assert unique_consecutive(x, False, True, 0)[1].tolist() == [2, 1, 1, 2, 1]
    assert unique_consecutive(x.T, False, True, axis=1, equal_nan=True)[1].tolist() == [2, 2, 2, 1]
    assert repr(unique_consecutive(x[:, 0]).tolist()) == "[1.0, nan, nan, -0.0, 1.0]"


FLOATS = ["f2", "f4", "f8", ">f4", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("target", FLOATS)
def test_copy_converts_while_it_moves(source, target):
    x = RANDOM.normal(size=(3, 310, 270)).astype("f4").astype(source).transpose(2, 0, 1)[::-1]
    if np.dtype(source).name == np.dtype(target).name and source != target:
        with pytest.raises(ValueError, match="but the destination is"):
            copy(x, dtype=target)
        return
    expected = x.astype("f4").astype(target, order="C")
    assert copy(x, dtype=target).tobytes() == expected.tobytes()
    canvas = np.zeros((*x.shape, 2), target)
    copy(x, canvas[..., 1])
    assert (
        canvas.tobytes()
        == np.stack([np.zeros_like(expected), expected], -1).astype(target).tobytes()
    )


def test_copy_converts_every_half_and_odd_shapes():
    halves = np.arange(2**16, dtype="u2").view("f2")
    np.testing.assert_array_equal(copy(halves, dtype="f4"), halves.astype("f4"), strict=True)
    np.testing.assert_array_equal(copy(halves.astype("f4"), dtype="f2"), halves, strict=True)
    for x in np.float64(0.1), np.zeros((0, 3)), np.broadcast_to([0.1, 2], (50000, 2)):
        np.testing.assert_array_equal(copy(x, dtype="f2"), x.astype("f2"), strict=True)
    with pytest.raises(ValueError, match="dtype is f2, but out is float32"):
        copy(np.zeros(2), np.zeros(2, "f4"), dtype="f2")
