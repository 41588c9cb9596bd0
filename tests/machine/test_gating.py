"""CPU features through the command: on this CPU, under masks, and on emulated older CPUs."""

import json
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86-64's features")

HERE = Path(__file__).parent
CPUS = [("Nehalem", False), ("Haswell", True)]
INPUTS = {"x": {"dtype": "float32", "shape": [64]}}
VALUES = {"few": {"dist": "distinct", "count": 100}, "any": {"dist": "uniformBits"}}


@pytest.fixture(scope="module")
def plugin(compile_plugin):
    return compile_plugin(HERE / "two_variants.c")


@pytest.fixture
def abs_cases(write_cases):
    gated = {"name": "gated", "inputs": INPUTS, "requires": {"cpu_features": ["avx2"]}}
    return write_cases("ai.onnx.Abs", {"name": "any", "inputs": INPUTS}, gated)


@pytest.fixture
def emulate(binary, tmp_path):
    if not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-x86_64: apt-get install qemu-user")

    def run(cpu, *arguments):
        # A worker would be started afresh, on the real CPU.
        flags = ["--in-process"] if arguments[0] == "test" else []
        command = ["qemu-x86_64", "-cpu", cpu, binary, *arguments, *flags, "--json", "-"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def test_has_answers_by_its_exit_code(opgauge):
    asked = ["sse2", "SSE2,pni", "sse2,dotprod", "avx3000"]
    runs = [opgauge("info", "--has", names) for names in asked]
    assert [(run.code, run.stdout) for run in runs] == [(0, ""), (0, ""), (1, ""), (1, "")]
    assert [bool(run.stderr) for run in runs] == [False, False, False, True]
    assert opgauge("info", "--has", "sse3", env={"OPGAUGE_DISABLE_CPU_FEATURES": "sse2"}).code == 1


def test_info_names_engines_and_devices(opgauge, tmp_path):
    run = opgauge("info", "--json", "info.json")
    info = json.loads((tmp_path / "info.json").read_text())
    engines = {engine["name"]: engine for engine in info["engines"]}
    assert "ai.onnx.Unique" in engines["tuned"]["ops"]
    assert engines["numpy"]["framework"]
    assert engines["numpy"]["version"] in run.stdout
    assert info["devices"][0]["vendor"] == info["machine"]["vendor"]
    assert info["machine"]["cpu_feature_sources"]["sse2"] == "probe"


def test_a_mask_gates_cases_and_variants(opgauge, plugin, abs_cases):
    run = opgauge("test", abs_cases, "--engine", plugin, "--disable-cpu-features", "avx")
    assert run.cases["any"]["variant"] == "plain"
    assert (run.code, run.cases["gated"]["status"]) == (0, "skipped")
    assert "avx2" in run.cases["gated"]["reason"]
    assert "avx2" not in run.results["machine"]["cpu_features"]


@pytest.mark.parametrize(("cpu", "has_avx2"), CPUS)
def test_both_detectors_see_the_emulated_cpu(emulate, cpu, has_avx2):
    features = emulate(cpu, "info", "--probe")["features"]
    expected = {"sse4.2": True, "avx2": has_avx2, "lzcnt": has_avx2, "avx512f": False}
    assert {name: features[name]["probe"] for name in expected} == expected
    if features["sse2"]["cpuinfo"] is None:
        pytest.skip("built without cpuinfo, so only the probe was checked")
    assert {name: features[name]["cpuinfo"] for name in expected} == expected


@pytest.mark.parametrize(("cpu", "has_avx2"), CPUS)
def test_an_avx2_variant_runs_only_where_it_can(emulate, plugin, abs_cases, cpu, has_avx2):
    anywhere, gated = emulate(cpu, "test", abs_cases, "--engine", plugin)["cases"]
    assert (anywhere["status"], anywhere["variant"]) == ("passed", "wide" if has_avx2 else "plain")
    assert gated["status"] == ("passed" if has_avx2 else "skipped")


@pytest.mark.parametrize("cpu", ["Nehalem", "Haswell"])
@pytest.mark.parametrize("op", ["Unique", "Transpose"])
def test_the_tuned_kernels_are_right_on_older_cpus(emulate, write_cases, cpu, op):
    def case(dtype, values):
        x = {"dtype": dtype, "shape": [67, 131], **VALUES[values]}
        outputs = {"y": {}, "inverse_indices": {}} if op == "Unique" else {}
        return {"name": f"{dtype}-{values}", "inputs": {"x": x}, "outputs": outputs}

    dtypes = ["uint8", "int16", "float32", "int64"]
    cases = [case(dtype, values) for dtype in dtypes for values in VALUES]
    results = emulate(cpu, "test", write_cases(f"ai.onnx.{op}", *cases))
    assert [case["verified"] for case in results["cases"]] == [True] * len(cases)
