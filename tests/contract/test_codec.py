"""The small dtypes' values, against ml_dtypes. A capture shows what the harness made of a case."""

import json
import math

import ml_dtypes
import numpy as np
import pytest
from contract.stating import ROOT, case, expect, node, tensor
from opgauge import _dtypes

SMALL = {name: row for name, row in _dtypes.table().items() if not row.is_in_numpy}
FLOATS = [name for name, row in SMALL.items() if row.kind == "f"]
STORED = 257  # a capture writes this many elements as a file


def every_pattern(name):
    bits = SMALL[name].bits
    patterns = np.arange(max(1 << bits, STORED)) % (1 << bits)
    return patterns.astype(f"u{max(bits // 8, 1)}").view(getattr(ml_dtypes, name))


def same_values(got, want):
    got, want = got.astype(np.float64), want.astype(np.float64)
    return np.where(np.isnan(want), np.isnan(got), got.view("u8") == want.view("u8"))


@pytest.fixture
def made(opgauge, write_cases):
    """The input of each case, as the harness holds it."""

    def capture(cases):
        expect(opgauge("test", write_cases("Transpose", *cases), "--capture-bundles", "out"))
        folders = {one["name"]: f"out/ai.onnx.Transpose.{one['name']}" for one in cases}
        return {name: np.load(opgauge.folder / at / "input0.npy") for name, at in folders.items()}

    with np.errstate(all="ignore"):
        yield capture


def test_every_bit_pattern_decodes_as_in_ml_dtypes(made, tmp_path):
    cases = []
    for name in SMALL:
        np.save(tmp_path / f"{name}.npy", every_pattern(name))
        source = {"dtype": name, "dist": "file", "path": f"{name}.npy"}
        derive = {"inputs": {"bits": source}, "nodes": [node("Transpose", "bits", "x")]}
        wide = tensor(every_pattern(name).size, dtype="float64")
        cases.append(case(name, {"x": wide}, derive=derive))
    for name, values in made(cases).items():
        assert same_values(values, every_pattern(name)).all(), name


def hard_values(name):
    """Each value, each midpoint with its neighbours, and what lies beyond both ends."""
    values = np.unique(every_pattern(name).astype(np.float64))
    values = values[np.isfinite(values)]
    if name not in FLOATS:
        return np.resize(values, STORED)
    ends = np.array([2 * values[-1] - values[-2], 2 * values[-1], 1e30, np.inf])
    values = np.unique(np.concatenate([values, ends, -ends]))
    middles = ((values[1:] + values[:-1]) / 2).astype(np.float32)
    around = [np.nextafter(middles, np.float32(side)) for side in (-np.inf, np.inf)]
    special = [0.0, -0.0, 1e-30, -1e-30, *([np.nan] if SMALL[name].bits > 4 else [])]
    hard = np.concatenate([values, middles, *around, special]).astype(np.float32)
    return np.resize(hard, max(hard.size, STORED))


def test_every_value_and_midpoint_encodes_as_in_ml_dtypes(made):
    cases = []
    for name in SMALL:
        values = [v if math.isfinite(v) else json.dumps(v) for v in hard_values(name).tolist()]
        cases.append(
            case(name, {"x": tensor(len(values), dtype=name, dist="values", values=values)})
        )
    for name, stored in made(cases).items():
        dtype, values = getattr(ml_dtypes, name), hard_values(name)
        differ = ~same_values(stored.view(dtype), values.astype(dtype))
        assert not differ.any(), (name, values[differ], stored.view(dtype)[differ])


def test_generators_fill_each_small_dtype(made):
    generators = {
        "default": {},
        "bits": {"dist": "uniformBits"},
        "range": {"min": 0.5, "max": 2},
        "domain": {"domain": [1, 1]},
        "distinct": {"dist": "distinct", "count": 3},
    }
    cases = [
        case(f"{name}-{kind}", {"x": tensor(8192, dtype=name, **keys)})
        for name, row in SMALL.items()
        for kind, keys in generators.items()
        if row.bits <= 8 and (row.kind == "f" or kind != "range")
    ]
    for label, stored in made(cases).items():
        name, kind = label.split("-")
        values = stored.view(getattr(ml_dtypes, name)).astype(np.float64)
        different = np.unique(stored.view(np.uint8)).size
        assert {
            "default": np.isfinite(values).all() and different >= 4,
            "bits": different == 1 << SMALL[name].bits,
            "range": (values.min(), values.max()) == (0.5, 2),
            "domain": (values == 1).all(),
            "distinct": np.isfinite(values).all() and different == 3,
        }[kind], label


def test_complex_values(made, tmp_path):
    stored = (np.arange(6) + 1j * np.arange(6, 12)).reshape(2, 3)
    np.save(tmp_path / "z.npy", np.asfortranarray(stored).astype(">c16"))
    values = made(
        [
            case("listed", {"x": tensor(2, dtype="complex64", dist="values", values=[[1, -2], 3])}),
            case("constant", {"x": tensor(2, dtype="complex64", dist="constant", value=[1, -2])}),
            case("file", {"x": {"dist": "file", "path": "z.npy"}}),
            case("random", {"x": tensor(999, dtype="complex128", dist="normal")}),
        ]
    )
    assert values["listed"].tolist() == [1 - 2j, 3]
    assert values["constant"].tolist() == [1 - 2j, 1 - 2j]
    assert values["file"].tolist() == stored.tolist()
    assert abs(np.corrcoef(values["random"].real, values["random"].imag)[0, 1]) < 0.2


def test_a_file_that_cannot_be_the_dtype_says_why(opgauge, write_cases, tmp_path):
    np.save(tmp_path / "void.npy", every_pattern("int4"))
    np.save(tmp_path / "packed.npy", np.array([0x21, 0x43], np.uint8))
    cases = write_cases(
        "Transpose",
        case("unnamed", {"x": {"dist": "file", "path": "void.npy"}}),
        case("packed", {"x": {"dtype": "uint4", "dist": "file", "path": "packed.npy"}}),
    )
    reasons = {"unnamed": "invalid: .*name which", "packed": "invalid: .*not packed"}
    expect(opgauge("test", cases), reasons)


def test_the_schema_lists_the_tables_dtypes():
    schema = json.loads((ROOT / "schemas/cases.schema.json").read_text())
    assert schema["definitions"]["dtype"]["anyOf"][0]["enum"] == list(_dtypes.table())
