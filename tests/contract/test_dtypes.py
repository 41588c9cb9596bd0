"""Narrow floats, sub-byte integers and complex numbers in engines, comparisons and copies."""

import ml_dtypes
import numpy as np
import pytest
from contract.stating import case, expect, tensor
from opgauge import _dtypes
from opgauge.kernels import copy

TABLE = _dtypes.table()
NAMES = list(TABLE)
NEW = NAMES[NAMES.index("float8_e4m3fn") :]


def listed(*values):
    return {"dtype": "int64", "shape": [len(values)], "dist": "values", "values": values}


def movements(dtypes):
    bounds = {"starts": listed(1, 30), "ends": listed(5, 0), "axes": listed(0, 1)}
    for name in dtypes:
        x = tensor(7, 33, dtype=name, dist="uniformBits")
        yield case(f"{name}-transpose", {"x": x}, op="Transpose")
        yield case(f"{name}-slice", {"data": x, **bounds, "steps": listed(1, -3)}, op="Slice")
        yield case(f"{name}-expand", {"input": x, "shape": listed(3, 7, 33)}, op="Expand")


@pytest.mark.parametrize("engine", ["tuned", "tuned-gpu"])
def test_the_tuned_copies_take_every_dtype(opgauge, write_cases, engine):
    gaps = [
        case(f"{name}-gaps", {"x": tensor(5, 9, dtype=name, strides=[-21, 2])}, {"y": y})
        for name in NAMES
        for y in [{"strides": [17, 3]}]
    ]
    run = opgauge("test", write_cases("Transpose", *movements(NAMES), *gaps), "--engine", engine)
    if {one["status"] for one in run.cases.values()} == {"skipped"}:
        pytest.skip(run.results["cases"][0]["reason"])
    expect(run)


def test_frameworks_move_a_dtype_or_decline_it(opgauge, write_cases, framework):
    run = opgauge("test", write_cases("Transpose", *movements(NEW)), *framework)
    expect(run, otherwise="passed|declined")
    moved = {name for name in NEW if run.cases[f"{name}-transpose"]["status"] == "passed"}
    assert (
        moved
        >= {
            "numpy": set(NEW),
            "torch": {name for name in NEW if TABLE[name].bits >= 8},
            "onnxruntime": {"float8_e4m3fn", "float8_e5m2", "int4", "uint4"},
        }[framework[1]]
    )


def test_frameworks_do_arithmetic_right_or_decline_it(opgauge, write_cases, framework):
    cases = [
        case(f"{op}-{name}", dict.fromkeys(inputs, tensor(8, 8, dtype=name)), op=op)
        for name in ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn", "int4"]
        for op, inputs in {"Abs": "x", "Add": "ab", "MatMul": "ab"}.items()
    ]
    run = opgauge("test", write_cases("Add", *cases), *framework)
    expect(run, otherwise="passed|declined|skipped")


def test_narrow_floats_and_complex_numbers_are_compared(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Narrow")
        def third(x, how):
            return x.astype(np.float64) / 3

        @engine.kernel("my.Narrow")
        def narrow(x, how, out):
            out[...] = x * np.float32(1 / 3)
            bits = out.view(np.uint8)
            if how == "truncates":
                bits -= np.abs(out.astype(np.float32)) > np.abs(x / 3)
            if how == "one-far":
                bits[5] ^= 2

        @engine.reference("my.Square")
        def squared(z, how):
            return z.astype(np.complex128) ** 2

        @engine.kernel("my.Square")
        def square(z, how):
            return {"honest": z * z, "conjugate": np.conj(z * z), "real": (z * z).real}[how]
    """)
    cases, verdicts = [], {}
    for name in ["float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn"]:
        for how in ["honest", "truncates", "one-far"]:
            operands = {"x": tensor(999, domain=[-15, 15])}, {"y": tensor(999, dtype=name)}
            cases.append(case(f"{name}-{how}", *operands, attrs={"how": how}))
            verdicts[f"{name}-{how}"] = "passed" if how == "honest" else "wrong"
    for name in ["complex64", "complex128"]:
        for how in ["honest", "conjugate", "real"]:
            z = tensor(999, dtype=name, domain=[-9, 9])
            cases.append(case(f"{name}-{how}", {"z": z}, op="my.Square", attrs={"how": how}))
            verdicts[f"{name}-{how}"] = "passed" if how == "honest" else "wrong"
    expect(opgauge("test", write_cases("my.Narrow", *cases), "--engine", engine), verdicts)


def test_a_python_kernel_may_take_packed_bytes(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Flip")
        def flipped(x, seen):
            return (x.view(np.uint8) ^ 1).view(x.dtype)

        @engine.kernel("my.Flip", packed=True)
        def flip(x, seen, problem):
            assert (x.dtype, list(x.shape)) == (np.uint8, list(seen)), x.shape
            return x ^ np.uint8(0x11 if "4" in problem.inputs[0].dtype else 0x55)
    """)
    cases = [
        case(name, {"x": x}, {"y": x}, attrs={"seen": seen})
        for name, x, seen in [
            ("even", tensor(3, 8, dtype="int4"), [3, 4]),
            ("odd", tensor(3, 7, dtype="uint4"), [11]),
            ("quarters", tensor(3, 8, dtype="uint2"), [3, 2]),
        ]
    ]
    expect(opgauge("test", write_cases("my.Flip", *cases), "--engine", engine))


def test_dlpack_carries_the_new_dtypes(opgauge, python_engine, write_cases, torch_python):
    engine = python_engine("""
        import torch

        @engine.kernel("ai.onnx.Transpose", tensors="dlpack")
        def transpose(x, problem):
            tensor = torch.from_dlpack(x)
            assert tensor.dtype == getattr(torch, problem.inputs[0].dtype)
            return tensor.T.contiguous()
    """)
    names = [name for name in NEW if TABLE[name].bits >= 8]
    cases = write_cases("Transpose", *(case(n, {"x": tensor(3, 5, dtype=n)}) for n in names))
    expect(opgauge("test", cases, "--engine", engine, "--python", torch_python))


@pytest.mark.parametrize("name", NEW)
def test_copy_takes_numpy_arrays(name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    raw = np.random.default_rng(0).integers(0, 1 << min(TABLE[name].bits, 8), (37, 48 * 16), "u1")
    source = raw.view(dtype)[::-1, ::3].T
    result = copy(source)
    assert (result.dtype, result.flags.c_contiguous) == (dtype, True)
    assert result.tobytes() == source.tobytes()


def test_copy_takes_torch_tensors(run_with_torch):
    names = [name for name in NEW if TABLE[name].bits >= 8]
    run_with_torch(f"""
        import torch
        from opgauge.kernels import copy

        for name in {names}:
            source = torch.randint(256, (37, 48), dtype=torch.uint8).view(getattr(torch, name)).T
            result = copy(source)
            assert result.dtype == source.dtype and result.is_contiguous(), name
            assert result.view(torch.uint8).equal(source.contiguous().view(torch.uint8)), name
    """)
