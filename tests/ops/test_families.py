"""The ops that come in families, and the long tail, as a kernel's author meets them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CASES = ROOT / "cases"
TWIN_CASES = """Gelu.dtypes-float32 Softplus.dtypes-float32 Tanh.dtypes-float32 Round.dtypes-float32
    Div.signs Less.dtypes-float32 Cast.long QuantizeLinear.per-tensor-uint8 MatMulInteger.uint8-int8
    ReduceMax.dtypes-float32 ReduceLogSumExp.dtypes-float32 ReduceSum.long-float16
    ArgMax.dtypes-float32 CumSum.long Gemm.factors-beta=-2 ScatterND.colliding-float32-reduction=add
    Gather.negative InstanceNormalization.dtypes-float32
    SoftmaxCrossEntropyLoss.weighted-reduction=mean MatMulNBits.4-bits-float32"""


def floats(*shape, **keys):
    return {"dtype": "float32", "shape": list(shape), **keys}


def listed(dtype, values, shape=None):
    data = {"kind": "values", "values": values}
    return {"dtype": dtype, "shape": [len(values)] if shape is None else shape, "data": data}


def statuses(run):
    return {name: case["status"] for name, case in run.cases.items()}


@pytest.mark.parametrize(("faulty", "status"), [("0", "passed"), ("1", "wrong")])
def test_a_plain_case_tells_a_kernel_from_its_faulty_twin(opgauge, faulty, status):
    names = TWIN_CASES.split()
    files = [next(CASES.glob(f"*.{name.split('.')[0]}/test.json")) for name in names]
    filters = [word for name in names for word in ("--filter", f"*.{name}")]
    run = opgauge("test", *files, *filters, "--engine", HERE / "twins.py", env={"FAULTY": faulty})
    cases = run.results["cases"]
    assert {case["full_name"]: case["reason"] for case in cases if case["status"] != status} == {}
    assert len(cases) == len(names)


def test_the_generated_files_are_current(tmp_path):
    scripts = ROOT / "scripts"
    schemas = subprocess.check_output([sys.executable, scripts / "onnx_schemas.py"], text=True)

    def of_onnx(text):
        return [entry for entry in json.loads(text) if entry["op"].startswith("ai.onnx.")]

    # ONNX Runtime's own ops grow with each of its releases, which are not pinned.
    assert of_onnx(schemas) == of_onnx((ROOT / "src/ops/onnx_schemas.json").read_text())
    subprocess.run([sys.executable, "-B", "-m", "family_cases", tmp_path], cwd=scripts, check=True)
    written = {file.relative_to(tmp_path): file.read_text() for file in tmp_path.glob("*/*.json")}
    kept = {file.relative_to(CASES): file.read_text() for file in CASES.glob("*/*.json")}
    assert written == {name: text for name, text in kept.items() if "family_cases" in text}


def test_a_c_kernel_reads_settings_and_tensor_attributes_in_prepare(opgauge, write_cases):
    x = {"x": floats(99)}
    clip, fill = {"op": "ai.onnx.Clip"}, {"op": "ai.onnx.ConstantOfShape"}
    cases = write_cases(
        "ai.onnx.ArgMax",
        {"name": "narrow", "inputs": x, "outputs": {"y": {"dtype": "uint32"}}},
        clip | {"name": "plain", "inputs": x, "attrs": {"min": -0.3, "max": 0.6}},
        clip | {"name": "tensor", "inputs": x | {"min": listed("float32", [0.1], [])}},
        fill
        | {
            "name": "number",
            "attrs": {"value": -7, "input": [3, 2]},
            "outputs": {"y": listed("int16", [-7] * 6, [3, 2])},
        },
    )
    run = opgauge("test", cases, "--engine", HERE / "reads_settings.c")
    assert statuses(run) == dict.fromkeys(["narrow", "plain", "tensor", "number"], "passed")


def test_variadic_operands_and_tensor_attributes_survive_a_capture(opgauge, write_cases):
    value = {"dtype": "float32", "shape": [1, 3], "values": [1.5, "-Infinity", 3]}
    nodes = [
        {"op": "Constant", "attrs": {"value": value}, "inputs": [], "outputs": ["row"]},
        {"op": "Concat", "attrs": {"axis": 0}, "inputs": ["x", "row", "x"], "outputs": ["all"]},
        {"op": "Split", "attrs": {"split": [3, 2]}, "inputs": ["all"], "outputs": ["y", "z"]},
    ]
    x = listed("float32", [1, 2, 3, 4, 5, 6], [2, 3])
    y = listed("float32", [1, 2, 3, 4, 5, 6, 1.5, "-Infinity", 3], [3, 3])
    case = {"name": "joined", "nodes": nodes, "inputs": {"x": x}, "outputs": {"y": y, "z": x}}
    path = write_cases("", case)
    assert opgauge("test", path, "--engine", "onnxruntime").only["status"] == "passed"
    assert opgauge("test", path, "--engine", "reference-cpu", "--capture-bundles", "kept").code == 0
    assert opgauge("test", "kept", "--engine", "onnxruntime").only["status"] == "passed"


def test_tensors_of_other_names_go_in_order(opgauge, write_cases):
    inputs = {"x": listed("float32", [1, 2], [1, 2]), "w": listed("float32", [3, 4], [2, 1])}
    inputs["b"] = listed("float32", [100])
    case = {"name": "layer", "inputs": inputs, "outputs": {"out": listed("float32", [111], [1, 1])}}
    extra = case | {"name": "extra", "inputs": inputs | {"d": floats(1)}}
    run = opgauge("test", write_cases("ai.onnx.Gemm", case, extra), "--engine", "reference-cpu")
    assert statuses(run) == {"layer": "passed", "extra": "invalid"}
    assert "inputs.d: ai.onnx.Gemm has no such tensor" in run.cases["extra"]["reason"]


@pytest.mark.parametrize("op", ["Swish", "swish", "ai.onnx.Swish", "SigmoidBackward"])
def test_an_engines_own_reference_still_judges_its_op(opgauge, write_cases, python_engine, op):
    engine = python_engine(f"""
        @engine.kernel("{op}")
        @engine.reference("{op}")
        def halved(x):
            return x / 2
    """)
    run = opgauge("test", write_cases(op, {"inputs": {"x": floats(9)}}), "--engine", engine)
    assert [run.only[key] for key in ("op", "status", "reference")] == [
        op,
        "passed",
        "mine.reference",
    ]


def test_a_bare_name_is_onnxs_op_only_if_the_case_fits_it(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("Sign")
        def sign(x, other=1, flipped=False):
            return np.sign(x) * other * (-1 if flipped else 1)
    """)
    x = {"x": listed("float32", [2, -3])}
    golden = {"y": listed("float32", [-1, 1])}
    cases = write_cases(
        "Sign",
        {"name": "fits", "inputs": {"x": floats(9)}},
        {"name": "attribute", "attrs": {"flipped": 1}, "inputs": x, "outputs": golden},
        {"name": "operand", "inputs": x | {"other": listed("float32", [-1])}, "outputs": golden},
    )
    run = opgauge("test", cases, "--engine", engine)
    assert statuses(run) == dict.fromkeys(["fits", "attribute", "operand"], "passed")
    assert run.cases["fits"]["reference"] == "cpu"
    assert "taken as an op of your own" in run.cases["operand"]["warnings"][0]


RESIZE = {"name": "twice", "attrs": {"scales": [1, 1, 2, 2]}, "inputs": {"x": floats(1, 2, 3, 5)}}


@pytest.mark.parametrize(("shift", "status"), [(0, "passed"), (1, "wrong")])
def test_onnx_judges_the_long_tail(opgauge, write_cases, python_engine, shift, status):
    engine = python_engine(f"""
        @engine.kernel("ai.onnx.Resize")
        def resize(x, roi, scales):
            return np.roll(x.repeat(2, 2).repeat(2, 3), {shift}, 3)
    """)
    run = opgauge("test", write_cases("ai.onnx.Resize", RESIZE), "--engine", engine)
    assert (run.only["status"], run.only["reference"]) == (status, "onnx.reference")


def test_a_kernel_may_take_a_setting_by_its_name(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Resize")
        def resize(x, scales, mode="nearest"):
            assert scales == [1, 1, 2, 2]
            return x.repeat(2, 2).repeat(2, 3)
    """)
    run = opgauge("test", write_cases("ai.onnx.Resize", RESIZE), "--engine", engine)
    assert run.only["status"] == "passed"


def test_without_onnx_the_long_tail_says_what_to_install(opgauge, write_cases, tmp_path):
    (tmp_path / "onnx.py").write_text("raise ModuleNotFoundError(name='onnx')")
    path = write_cases("ai.onnx.Resize", RESIZE)
    run = opgauge("test", path, "--engine", "onnxruntime", env={"PYTHONPATH": str(tmp_path)})
    assert run.only["status"] == "error"
    assert "pip install onnx" in run.only["reason"]


def test_a_form_that_the_reference_lacks_goes_to_onnx(opgauge, write_cases):
    nodes = [
        {"op": "NonZero", "inputs": ["x"], "outputs": ["places"]},
        {"op": "Neg", "inputs": ["places"], "outputs": ["y"]},
    ]
    case = {"nodes": nodes, "inputs": {"x": floats(3, 4)}, "outputs": {"y": {"dtype": "int64"}}}
    run = opgauge("test", write_cases("", case), "--engine", "onnxruntime")
    assert (run.only["status"], run.only["reference"]) == ("passed", "onnx.reference")


def test_attention_applies_its_windows_and_checks_its_mask(opgauge, write_cases):
    # With equal scores each query gets the mean of the values that it sees.
    zeros = listed("float32", [0] * 4, [1, 1, 4, 1])
    inputs = {"q": zeros, "k": zeros, "v": listed("float32", [1, 2, 4, 8], [1, 1, 4, 1])}

    def case(name, means, **keys):
        outputs = {"y": listed("float32", means, [1, 1, 4, 1])}
        return {"name": name, "opset": 25, "inputs": inputs, "outputs": outputs} | keys

    padded = inputs | {"nonpad_kv_seqlen": listed("int64", [2])}
    short = inputs | {"attn_mask": listed("bool", [1, 1], [1, 2])}
    cases = write_cases(
        "ai.onnx.Attention",
        case("behind", [1, 1.5, 3, 6], attrs={"is_causal": 1, "left_window_size": 1}),
        case("ahead", [1.5, 3, 6, 8], attrs={"left_window_size": 0, "right_window_size": 1}),
        case("padded", [0, 0, 1, 1.5], attrs={"is_causal": 1}, inputs=padded),
        case("short-any", [1.5] * 4, inputs=short, opset=None),
        case("short-23", [1.5] * 4, inputs=short, opset=23),
    )
    passing = dict.fromkeys(["behind", "ahead", "padded", "short-any"], "passed")
    run = opgauge("test", cases, "--engine", "reference-cpu")
    assert statuses(run) == passing | {"short-23": "invalid"}


def test_a_graph_that_cancels_on_a_probe_accuses_nobody(opgauge, write_cases):
    def node(op, *names):
        return {"op": op, "inputs": names[:-1], "outputs": names[-1:]}

    nodes = [
        node("ReduceMean", "x", "mean"),
        node("Mul", "x", "x", "squares"),
        node("ReduceMean", "squares", "second"),
        node("Mul", "mean", "mean", "square"),
        node("Sub", "second", "square", "variance"),
        node("Sqrt", "variance", "deviation"),
        node("Div", "x", "deviation", "y"),
    ]
    case = {"nodes": nodes, "inputs": {"x": {"dtype": "float32"}}, "outputs": {"y": {}}}
    path = write_cases("", case | {"sweep": {"shape": [[5], [12], [3, 11]]}})
    assert set(statuses(opgauge("test", path, "--engine", "onnxruntime")).values()) == {"passed"}
