"""The conventions of webgpu-kernels' case files and of FlagGems' shape files."""

import json

import pytest

REFERENCE = ("--engine", "reference-cpu")


def tensor(shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": shape, **keys}


def listed(values, dtype="float16", **keys):
    return tensor([len(values)], dtype, data={"kind": "values", "values": values}, **keys)


def test_the_folder_of_a_kernel_draws_no_warning(opgauge):
    folder = opgauge.folder / "ai.onnx.Abs/build/webgpu"
    folder.mkdir(parents=True)
    case = {"inputs": {"x": tensor([4])}, "requires": {"features": ["shader-f16"]}}
    (folder / "test.json").write_text(json.dumps({"usageCase": "0", "cases": [case]}))
    for name in ("manifest.json", "metadata.json"):
        (folder / name).write_text('{"name": "Abs"}')
    run = opgauge("list", ".")
    assert (run.stdout, run.stderr) == ("ai.onnx.Abs.test-0\n", "")


ROWS = tensor([2, 6])
CONVENTIONS = {
    "ai.onnx.Split": {
        "attrs": {"axis": -1},
        "inputs": {"input": ROWS},
        "outputs": {"y0": tensor([2, 1]), "y1": tensor([2, 5])},
    },
    "ai.onnx.Gather": {"inputs": {"data": ROWS, "indices": tensor([64], "int32", min=0, max=2)}},
    "com.microsoft.SkipLayerNormalization": {
        "inputs": {"inputT": ROWS, "skipT": ROWS, "gammaT": tensor([6])},
        "outputs": {"outputT": ROWS, "residualT": ROWS},
    },
}


@pytest.mark.parametrize("op", CONVENTIONS)
def test_a_case_may_follow_the_collections_conventions(opgauge, write_cases, op):
    assert opgauge("test", write_cases(op, CONVENTIONS[op]), *REFERENCE).only["verified"]


IMAGE = {"x": tensor([1, 2, 3, 4])}


@pytest.mark.parametrize(
    ("op", "attrs", "inputs", "shape"),
    [
        ("Resize", {}, IMAGE, [1, 2, 6, 8]),
        ("Resize", {"axes": [3, 2]}, IMAGE, [1, 2, 6, 8]),
        ("Upsample", {"scales": [1, 1, 2, 2]}, IMAGE, [1, 2, 6, 8]),
        ("AffineGrid", {}, {"theta": tensor([2, 2, 3])}, [2, 4, 5, 2]),
    ],
)
def test_what_a_case_leaves_out_suits_onnx_runtime(opgauge, write_cases, op, attrs, inputs, shape):
    pytest.importorskip("onnxruntime")
    case = {"attrs": attrs, "inputs": inputs, "outputs": {"y": tensor(shape)}}
    run = opgauge("test", write_cases(f"ai.onnx.{op}", case), "--engine", "onnxruntime")
    assert run.only["verified"], run.stdout


def test_a_kernel_that_drops_the_nan_of_a_generator_is_wrong(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Relu")
        def relu(x):
            return np.where(x > 0, x, 0)
    """)
    x = tensor([4], data={"kind": "fillFloat32", "nanStart": 2})
    cases = write_cases("ai.onnx.Relu", {"inputs": {"x": x}})
    run = opgauge("test", cases, "--engine", engine, "--no-guards")
    assert "at [2] got 0, expected NaN" in run.only["reason"]


@pytest.mark.parametrize(("stored", "is_rounding"), [(1.4150390625, True), (1.45, False)])
def test_a_tolerance_that_pins_a_rounding_is_named(opgauge, write_cases, stored, is_rounding):
    # The root of 2 is 1.4140625 in float16. Its repeats form a pattern, which must not hide that.
    inputs = {"x": listed([2, 0] * 16), "scale": listed([1] * 32)}
    case = {"inputs": inputs, "outputs": {"y": listed([stored, 0] * 16, tolerance=1e-6)}}
    run = opgauge("test", write_cases("ai.onnx.RMSNormalization", case), *REFERENCE)
    assert run.only["status"] == "wrong"
    assert ("pins the one order of rounding" in run.only["reason"]) == is_rounding


def test_the_public_case_files_are_read_whole(opgauge, public_data):
    run = opgauge("list", public_data / "more/webgpu-kernels")
    assert (run.code, run.stderr) == (0, "")


@pytest.mark.parametrize(("name", "least_ops"), [("core_shapes", 90), ("qwen25", 4)])
def test_the_public_shape_files_give_valid_cases(opgauge, public_data, name, least_ops):
    run = opgauge("list", "--shape-file", public_data / f"more/flaggems/{name}.yaml")
    assert run.code == 0, run.stderr
    assert len({name.rsplit(".", 1)[0] for name in run.stdout.split()}) >= least_ops


def test_every_op_of_a_class_runs(opgauge):
    shapes = {
        "Benchmark": [[12, 5]],
        "GenericBenchmark2DOnly": [[12, 5]],
        "GenericBenchmarkExcluse1D": [[2, 4, 5]],
        "NormBenchmark": [[2, 4, 5]],
    }
    (opgauge.folder / "shapes.json").write_text(json.dumps(shapes))
    run = opgauge("test", "--shape-file", "shapes.json", *REFERENCE, "--no-guards")
    assert len(run.results["cases"]) > 90
    assert all(case["verified"] for case in run.results["cases"]), run.stdout
