"""Times, faults and records of a GPU, on the mock driver. Its times are exact under any load."""

import collections
import shutil

import pytest

BRIEF = ("--verification-mode", "cpu", "--max-time", 0.02)


@pytest.fixture
def bench(opgauge, built, mock_cuda, abs_case, tmp_path):
    """Runs timed_abs with these parameters. `log` is then what the driver was asked for."""

    def run(engine, *flags, baseline="none", shape=(64,), **env):
        def named(parameters):
            return f"{built('timed_abs.so')}:{parameters}" if "=" in parameters else parameters

        log = tmp_path / "driver.log"
        log.write_text("")
        words = [abs_case(shape=shape), "--engine", named(engine), "--baseline", named(baseline)]
        settings = {**mock_cuda, "MOCK_LOG": str(log), **{k: str(v) for k, v in env.items()}}
        done = opgauge("bench", *words, *BRIEF, *flags, env=settings)
        done.log = [tuple(line.split(" ", 1)) for line in log.read_text().splitlines()]
        return done

    return run


def bytes_of(log, what):
    return [int(amount) for kind, amount in log if kind == what]


@pytest.mark.parametrize("cache", ["warm", "cold"])
@pytest.mark.parametrize("launches", [1, 4])
def test_the_launch_is_shown_apart_and_decides_nothing(bench, cache, launches):
    slow_host = f"HOST_US=12,DEVICE_US=4,LAUNCHES={launches}"
    run = bench(slow_host, "--cache", cache, baseline="HOST_US=3,DEVICE_US=8")
    (baseline,) = run.only["baselines"]
    assert run.only["latency_ms"] == pytest.approx(0.004, rel=0.01)
    assert run.only["speedup"] == pytest.approx(2, rel=0.01)
    assert run.only["launch_ms"] >= 0.012
    assert baseline["launch_ms"] >= 0.003
    assert (run.only["device"], baseline["device"]) == ("cuda", "cuda")
    assert "apart" in run.stdout


@pytest.mark.parametrize(
    ("habit", "why"), [("WAITS", "waits for the device"), ("STRAYS", "outside the order")]
)
def test_a_call_that_a_hold_would_block_or_miss_is_timed_whole(bench, habit, why):
    run = bench(f"HOST_US=30,DEVICE_US=10,{habit}=1")
    assert why in run.only["launch_included"]
    assert run.only["latency_ms"] >= 0.029
    assert "launch included" in run.stdout


def test_a_driver_that_cannot_hold_gives_an_estimate_and_says_so(bench):
    run = bench("HOST_US=300,DEVICE_US=100", MOCK_CANNOT_HOLD=1)
    assert run.only["latency_ms"] == pytest.approx(0.1, rel=0.2)
    assert any("cannot hold a stream" in warning for warning in run.only["warnings"])


def test_a_cold_cache_is_made_on_the_device(bench):
    run = bench("DEVICE_US=4", "--cache", "cold")
    twice_its_l2 = 512 << 10
    assert bytes_of(run.log, "fill").count(twice_its_l2) >= len(run.only["samples_ms"])
    assert twice_its_l2 not in bytes_of(run.log, "upload")


def test_timed_outputs_are_spoiled_and_checked_on_the_device(bench):
    def moved(repeat):
        run = bench("DEVICE_US=4", "--repeat", repeat, shape=(1 << 16,))
        assert run.only["calls_checked"] > repeat
        return sum(
            size > 1 << 17 for way in ["upload", "download"] for size in bytes_of(run.log, way)
        )

    assert moved(200) - moved(1) < 100


def test_a_wrong_output_is_still_seen_there(bench):
    run = bench("SPOILS_AFTER=100", "--repeat", 200, shape=(1 << 16,))
    assert run.only["status"] == "wrong"
    assert "right for its first calls only" in run.only["reason"]


def test_operator_mode_does_not_pay_the_drivers_allocator(bench):
    run = bench("DEVICE_US=4", "--mode", "operator")
    assert run.only["status"] == "passed"
    assert len(bytes_of(run.log, "allocate")) < 30


def test_a_baseline_on_the_cpu_gives_no_speedup_of_the_case(bench):
    run = bench("DEVICE_US=4", baseline="numpy")
    (numpy,) = run.only["baselines"]
    assert (run.only["speedup"], run.only["fastest_baseline"]) == (None, None)
    assert (numpy["device"], numpy["status"]) == ("cpu", "passed")
    assert "over numpy on cpu" in run.stdout
    assert "geometric mean" not in run.stdout


def test_in_exclusive_mode_baselines_share_the_process(bench, tmp_path):
    pair = {"baseline": "DEVICE_US=8", "MOCK_EXCLUSIVE": tmp_path / "lock"}
    assert "--in-process" in bench("DEVICE_US=4", **pair).only["baselines"][0]["reason"]
    assert bench("DEVICE_US=4", "--in-process", **pair).only["speedup"] == pytest.approx(
        2, rel=0.01
    )


@pytest.mark.parametrize(("bits", "causes"), [(1, []), (0x24, ["power cap", "temperature"])])
def test_the_driver_and_the_clocks_are_recorded(bench, bits, causes):
    run = bench("DEVICE_US=4", MOCK_THROTTLE=bits)
    device = run.results["machine"]["device"]
    assert (device["driver"], device["toolkit"]) == ("999.10 (CUDA 99.0)", "NVRTC 99.0")
    assert (run.only["clock_mhz"], run.only["memory_clock_mhz"]) == (1410 if causes else 1980, 2619)
    assert run.only["throttling"] == causes
    assert any("throttled" in warning for warning in run.only["warnings"]) == bool(causes)


def test_timed_calls_lie_in_an_nvtx_range(bench, built):
    run = bench("DEVICE_US=4", NVTX_INJECTION64_PATH=built("mock_cuda/nvtx_listener.so"))
    counts = collections.Counter(run.log)
    assert counts["push", "opgauge: timed calls"] == counts["pop", "0"] >= 6


def test_a_gpu_has_roofs_of_its_own(bench):
    case = bench("DEVICE_US=4").only
    assert (case["roof_level"], case["roof_instructions"]) == ("l2", "float32 fma")
    assert case["bound"] == "latency"
    assert bench("DEVICE_US=4", "--no-guards", shape=(1 << 18,)).only["roof_level"] == "memory"


@pytest.mark.parametrize(
    ("flags", "statuses"),
    [
        ([], "passed error passed"),
        (["--test-engine", "aligned"], "passed passed passed"),
        (["--in-process"], "passed error skipped"),
    ],
)
def test_a_fault_fails_its_own_case_alone(opgauge, built, mock_cuda, write_cases, flags, statuses):
    sizes = [
        {"name": f"n{n}", "inputs": {"x": {"dtype": "float32", "shape": [n]}}} for n in (32, 64, 16)
    ]
    engine = ["--engine", f"{built('timed_abs.so')}:FAULTS_AT=64", *BRIEF[:2]]
    run = opgauge("test", write_cases("ai.onnx.Abs", *sizes), *engine, *flags, env=mock_cuda)
    assert [case["status"] for case in run.cases.values()] == statuses.split()
    if "error" in statuses:
        assert "misaligned address" in run.cases["n64"]["reason"]
        assert "declare its alignment" in run.cases["n64"]["reason"]


@pytest.fixture
def transposing(opgauge, write_cases):
    case = {"name": "a", "inputs": {"x": {"dtype": "int32", "shape": [30, 50]}}}
    cases = write_cases("ai.onnx.Transpose", case)
    return lambda *words, **env: opgauge(*words, cases, "--engine", "tuned-gpu", env=env)


def test_compiled_kernels_are_kept_and_their_resources_recorded(transposing, mock_cuda, tmp_path):
    log = tmp_path / "driver.log"
    env = {**mock_cuda, "MOCK_LOG": str(log), "XDG_CACHE_HOME": str(tmp_path), "MOCK_NO_POOLS": "1"}
    compilations = []
    for _ in range(2):
        log.write_text("")
        run = transposing("bench", "--baseline", "none", *BRIEF, **env)
        compilations.append(log.read_text().count("compile"))
    assert compilations[0] > 0 == compilations[1]
    assert [kernel["registers"] for kernel in run.only["kernels"]] == [40]
    assert "40 registers" in run.stdout


@pytest.mark.usefixtures("opencl")
def test_nvrtc_is_found_where_pip_puts_it_or_the_detour_is_told(transposing, built, tmp_path):
    driver, wheel = tmp_path / "driver", tmp_path / "packages/nvidia/cu99/lib"
    for folder in (driver, wheel):
        folder.mkdir(parents=True)
    shutil.copy(built("mock_cuda/libcuda.so.1"), driver)
    # No NVRTC of a real toolkit knows a GPU this old, and the mock one does.
    env = {
        "LD_LIBRARY_PATH": str(driver),
        "PYTHONPATH": str(tmp_path / "packages"),
        "MOCK_CAPABILITY": "11",
    }
    run = transposing("test", **env)
    assert run.only["device"] == "opencl"
    assert "and not on cuda: no NVRTC was found that knows sm_11" in run.only["warnings"][0]
    shutil.copy(built("mock_cuda/libnvrtc.so.99"), wheel)
    run = transposing("test", **env)
    assert (run.only["device"], run.only["verified"], run.only["warnings"]) == ("cuda", True, [])


HOPPER_KERNEL = """
__global__ void fenced(const float* x, float* y, long n) {
  __shared__ float tile[256];
  asm volatile("wgmma.fence.sync.aligned;");
  tile[threadIdx.x] = x[threadIdx.x % n];
  __syncthreads();
  y[threadIdx.x % n] = tile[255 - threadIdx.x];
}
"""


def test_a_cuda_source_may_use_the_instructions_of_its_gpu(opgauge, mock_cuda, abs_case, tmp_path):
    (tmp_path / "fenced.cu").write_text(HOPPER_KERNEL)
    call = ["--call", "fenced<<<1, 256>>>(x, y, long numel(shapes.x))", "--skip-graph-validation"]
    run = opgauge("test", abs_case(), "--engine", "fenced.cu", *call, env=mock_cuda)
    assert "code=sm_90a" in run.results["engine"]["flags"], run.stderr
    assert "ptxas info" not in run.stderr


def test_opencl_holds_its_queue_and_has_roofs_of_its_own(opgauge, built, abs_case, gpu):
    flags = ["--engine", built("opencl_abs.so"), "--baseline", "none", *BRIEF]
    run = opgauge("bench", abs_case(shape=(1 << 17,)), *flags, env=gpu())
    case = run.only
    assert (case["launch_ms"] > 0, case["launch_included"]) == (True, None)
    assert case["roof_instructions"] == "float32 fma"
    assert min(case["roof_gb_per_s"], case["roof_gflops"], case["least_call_ms"]) > 0
    assert case["bound"] in ("l2", "memory", "compute", "latency")
    assert run.results["machine"]["device"]["toolkit"].startswith("OpenCL C")
    assert run.results["warnings"] == []


def test_an_engine_is_not_accused_on_the_word_of_a_faulty_gpu(opgauge, abs_case, gpu):
    flags = ["--engine", "numpy", "--validator", "cpu"]
    run = opgauge("test", abs_case(), *flags, env=gpu(spoiled_byte=2003))
    assert (run.only["status"], run.only["reference"]) == ("passed", "cpu")
    assert "the GPU reference is not used" in run.results["warnings"][0]


def test_a_large_budget_from_the_gpu_is_that_of_the_cpu(opgauge, write_cases, gpu):
    square = {"dtype": "float32", "shape": [512, 512]}
    cases = write_cases("ai.onnx.MatMul", {"name": "a", "inputs": {"a": square, "b": square}})
    runs = [
        opgauge("test", cases, "--engine", "numpy", "--no-guards", env=env) for env in ({}, gpu())
    ]
    assert [run.only["reference"] for run in runs] == ["cpu", "gpu"]
    assert runs[1].only["budget_used"] == pytest.approx(runs[0].only["budget_used"], rel=0.05)


def test_a_python_kernel_gets_the_stream_and_its_tensors_a_deleter(
    opgauge, python_engine, abs_case, mock_cuda
):
    engine = python_engine("""
        from opgauge import _dlpack

        @engine.kernel("ai.onnx.Abs", device="cuda")
        def absolute(x, out, stream):
            managed = _dlpack._capsule_pointer(x.__dlpack__(), b"dltensor")
            has_deleter = bool(_dlpack._Managed.from_address(managed).deleter)
            raise opgauge.Decline(f"{stream > 0} {has_deleter}")
    """)
    assert (
        opgauge("test", abs_case(), "--engine", engine, env=mock_cuda).only["reason"] == "True True"
    )
