import json
import random
import shlex

import pytest
from opgauge import model

TRANSPOSE = shlex.split("--dtype float32 --dims 32,64 --src-strides 1,32 --dst-strides 64,1")


def result_of(opgauge, *arguments, **options):
    run = opgauge(*arguments, "--json", "-", **options)
    assert run.code == 0, run.stderr
    return json.loads(run.stdout)


def refusal_of(opgauge, *arguments):
    run = opgauge(*arguments)
    assert run.code == 1
    return run.stderr


def test_prices_a_transpose(opgauge):
    result = result_of(opgauge, "model", "--profile", "ascend-v35", *TRANSPOSE, "--cores", 8)
    assert result["cycles"] == pytest.approx(5879.245638788, abs=1e-6)
    assert (result["model"], result["fallback_reason"]) == ("NDDMA_ND_MULTICORE_V1", "none")
    assert result["raw_rank"] == 2
    assert result["effective"] == {"dims": [32, 64], "src_strides": [1, 32], "dst_strides": [64, 1]}
    text = opgauge("model", *TRANSPOSE, "--cores", 8).stdout
    assert "5879.245639" in text
    assert text.count("%") == 4


def test_tails_and_fall_backs(opgauge):
    def price(dims, src, dst, *more):
        lists = ["--dims", dims, "--src-strides", src, "--dst-strides", dst]
        return result_of(opgauge, "model", "--dtype", "float32", *lists, "--cores", 2, *more)

    tail = price("4,40", "64,1", "64,1", "--full", "4,64", "--tile", "0,1")
    assert tail["cycles"] == pytest.approx(199.982959002, abs=1e-6)
    assert price("4,64", "64,1", "64,1", "--no-merge")["effective"]["dims"] == [4, 64]
    legacy = price("256", "4", "1", "--cv-fusion")
    assert legacy["cycles"] == pytest.approx(4445.909763257, abs=1e-6)
    for result, reason in [
        (price("16", "-1", "1"), "stride_invalid"),
        (price("4,4", "-4,1", "4,1"), "stride_invalid"),
        (price("", "", ""), "no_descriptor"),
        (price("16", "1", "1,1"), "schema_mismatch"),
    ]:
        assert (result["cycles"], result["fallback_reason"]) == (None, reason)


def test_symbols_give_a_formula_or_c(opgauge):
    copy = shlex.split("--dtype f32 --dims n,64 --src-strides 64,1 --dst-strides 64,1")
    copy += ["--cores", "block_dim"]
    result = result_of(opgauge, "model", *copy)
    assert result["effective"]["dims"] == ["64 * n"]
    assert result["formula"] in opgauge("model", *copy).stdout
    assert eval(result["formula"], {"n": 4, "block_dim": 2}) == pytest.approx(262.795241507)
    source = opgauge("model", *copy, "--emit", "c").stdout
    assert "double nddma_cycles(double block_dim, double n) {" in source


def test_plans_within_the_buffer(opgauge):
    plan = result_of(opgauge, "model", *TRANSPOSE, "--cores", 8, "--plan", "--buffer-bytes", 1000)
    assert plan["tile_bytes"] <= 1000
    assert 1 <= plan["cores"] <= 8
    assert "--buffer-bytes" in refusal_of(opgauge, "model", *TRANSPOSE, "--plan")


def measurements(count):
    """From a device that has the model's form, and is some 7 times faster."""
    dice = random.Random(1)
    for _ in range(count):
        rows, columns, cores = dice.randint(2, 200), dice.randint(2, 200), dice.choice([1, 8])
        lists = [[rows, columns], dice.choice([[1, rows], [columns + 3, 1]]), [columns, 1]]
        yield lists, cores, model.predict("float32", *lists, cores).cycles / 7 + 40


@pytest.fixture
def device_profile(opgauge, tmp_path):
    lines = ["\ufeffdtype,dims,src_strides,dst_strides,cores,cycles,note"]
    for lists, cores, cycles in measurements(60):
        cells = [f'"{first},{second}"' for first, second in lists]
        lines.append(",".join(["float32", *cells, str(cores), str(cycles), ""]))
    (tmp_path / "device.csv").write_bytes("\r\n".join(lines).encode())
    return result_of(opgauge, "calibrate", "--from", "device.csv")


def test_fits_a_device(device_profile, tmp_path):
    assert device_profile["starting_error"]["median"] > 3
    assert device_profile["unseen_error"]["percentile_90"] < 0.02
    path = tmp_path / device_profile["profile"]
    lists, cores, cycles = list(measurements(70))[-1]
    fitted = model.predict("float32", *lists, cores, profile=path)
    assert fitted.cycles == pytest.approx(cycles, rel=0.03)
    assert model.predict("int8", *lists, profile=path) == model.predict("int8", *lists)


def test_bad_profiles(opgauge, device_profile, tmp_path):
    text = (tmp_path / device_profile["profile"]).read_text()
    for old, new, cause in [
        ('"schema": 1', '"schema": 2', "schema is 2"),
        ('"nddma"', '"host"', 'model is "host"'),
        ('"w2.h1"', '"w2.hl"', "unknown coefficient 'w2.hl'"),
        ("11.7626", "0", "'w1.t1' is 0"),
        ("}", "", "parse error"),
    ]:
        (tmp_path / "bad.json").write_text(text.replace(old, new))
        assert cause in refusal_of(opgauge, "model", *TRANSPOSE, "--profile", "bad.json")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "there are no samples"),
        ("int8,4,1,1,1,fast", "line 2: cycles: 'fast' is not a number"),
        ("int8,4,4,4,1,4,1,1,9", "line 2: there are 9 cells under 6 headings"),
        ("int8,4 4,4 1,4 0,1,9", "line 2: the model does not cover this copy (stride_invalid)"),
        ("int8,4,1,1,1,9", "a fit needs at least 5 samples"),
    ],
)
def test_bad_samples(opgauge, tmp_path, rows, cause):
    (tmp_path / "bad.csv").write_text(f"dtype,dims,src_strides,dst_strides,cores,cycles\n{rows}")
    assert f"bad.csv: {cause}" in refusal_of(opgauge, "calibrate", "--from", "bad.csv")


def test_calibrating_changes_what_bench_predicts(opgauge, tmp_path, write_cases):
    home = {"XDG_CONFIG_HOME": str(tmp_path), "OPGAUGE_HOST_PROFILE": ""}
    result = result_of(opgauge, "calibrate", "--seconds", 0.3, "--copies", 5, env=home)
    assert result["unseen_error"]["samples"] == 5
    (path,) = (tmp_path / "opgauge").glob("host-*.json")
    profile = json.loads(path.read_text())
    profile["coefficients"]["call"] = 1e9
    path.write_text(json.dumps(profile))
    tensors = {"inputs": {"x": {"dtype": "int8", "shape": [30, 20]}}}
    cases = write_cases("ai.onnx.Transpose", {"name": "t", **tensors, "outputs": {"y": {}}})
    run = opgauge("bench", cases, "--baseline", "none", env=home)
    assert run.only["status"] == "passed"
    assert run.only["predicted_ms"] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize(("ending", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-16")])
def test_samples_as_a_spreadsheet_saves_them(opgauge, device_profile, tmp_path, ending, encoding):
    lines = (tmp_path / "device.csv").read_text("utf-8-sig").replace("float32", "FP32").splitlines()
    text = ending.join([",,,,,,", *lines[:9], '"","",,,,,', *lines[9:], ",,,,,,"])
    (tmp_path / "device.csv").write_bytes(text.encode(encoding))
    assert result_of(opgauge, "calibrate", "--from", "device.csv") == device_profile
