"""--call: functions and kernels that know nothing of opgauge."""

import shlex
import shutil

import pytest

ABSOLUTE = """
#include <math.h>
/* absolute(int, int, int) { is in a comment */
void absolute(const float *restrict x, float y[], long count) {
  for (long i = 0; i < count; ++i) y[i] = fabsf(x[i]);
}
static void short_by_one(const float* x, float* y, int count) { absolute(x, y, count - 1); }
int main(void) { return short_by_one == 0; }
"""
CALL = "absolute(x, y, long numel(shapes.x))"
GEMM = """
namespace blas {
template <class T>
void gemm(int m, int n, int k, T alpha, const T* a, int lda, const T* b, const T* c, T* y, T* row) {
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      row[j] = 0;
      for (int p = 0; p < k; ++p) row[j] += a[i * lda + p] * b[p * n + j];
      y[i * n + j] = alpha * row[j] + (c ? c[j] : 0);
    }
  }
}
}
"""
TILED = """\ufeff// Rows of y are sums of rows of x.\r
#include "tile.h"\r
kernel void sums(global const float* x, global float* y, local float* parts, int length) {\r
  float sum = 0;\r
  for (int i = get_local_id(0); i < length; i += TILE) sum += x[get_group_id(0) * length + i];\r
  parts[get_local_id(0)] = sum;\r
  barrier(CLK_LOCAL_MEM_FENCE);\r
  for (int i = 1; i < TILE; ++i) sum += parts[i];\r
  if (get_local_id(0) == 0) y[get_group_id(0)] = sum;\r
}\r
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "lib.c").write_text(ABSOLUTE)
    return tmp_path / "lib.c"


def test_a_function_declines_what_its_call_does_not_describe(opgauge, abs_cases, library):
    cases = abs_cases(
        {},
        {"name": "empty", "inputs": {"x": {"dtype": "float32", "shape": [0]}}},
        {"name": "half", "inputs": {"x": {"dtype": "float16", "shape": [9]}}},
        {"name": "gaps", "inputs": {"x": {"dtype": "float32", "shape": [9], "strides": [2]}}},
        {"name": "long", "inputs": {"x": {"dtype": "float32", "shape": [1000]}}},
    )
    run = opgauge("test", cases, "--engine", "lib.c", "--call", CALL + " if numel(shapes.y) < 999")
    assert run.results["engine"]["name"] == "absolute"
    assert [case["reason"] for case in run.results["cases"]] == [
        None,
        None,
        "'x' is float16, and the function takes float32",
        "'x' is not dense, and the call does not read strides.x",
        "the call is only for numel(shapes.y) < 999",
    ]


@pytest.mark.parametrize(
    ("file", "aliases"),
    [
        ("lib.c", "typedef float real;"),
        ("lib.c", "#define real float"),
        ("lib.cpp", "typedef float single; using real = single;"),
    ],
)
def test_a_type_is_found_behind_its_alias(opgauge, abs_cases, file, aliases):
    source = ABSOLUTE.replace("float *restrict", "real *").replace("float y", "real y")
    (opgauge.folder / file).write_text(aliases + source.partition("static")[0])
    cases = abs_cases({}, {"name": "half", "inputs": {"x": {"dtype": "float16", "shape": [9]}}})
    run = opgauge("test", cases, "--engine", file, "--call", CALL)
    assert [case["status"] for case in run.results["cases"]] == ["passed", "declined"]


def test_a_failure_says_what_the_call_was_not_told(opgauge, write_cases):
    (opgauge.folder / "leaky.c").write_text(
        "void leaky(const void* from, void* to, long count) {\n"
        "  const float* x = from;\n"
        "  for (long i = 0; i < count; ++i) ((float*)to)[i] = x[i] < 0 ? 0.01f * x[i] : x[i];\n}\n"
    )
    x = {"dtype": "float32", "shape": [99]}
    cases = write_cases(
        "ai.onnx.LeakyRelu",
        {"name": "usual", "inputs": {"x": x}},
        {"name": "steep", "inputs": {"x": x}, "attrs": {"alpha": 0.5}},
        {"name": "half", "inputs": {"x": x | {"dtype": "float16", "shape": [1 << 20]}}},
    )
    run = opgauge("test", cases, "--engine", "leaky.c", "--call", "leaky(x, y, numel(shapes.x))")
    usual, steep, half = run.results["cases"]
    assert (usual["status"], usual["warnings"]) == ("passed", [])
    assert "does not read attrs.alpha" in steep["warnings"][0]
    assert "'x' is float16, and the call takes any dtype" in half["warnings"][0]
    assert half["failure"]["source_line"] == f"{opgauge.folder / 'leaky.c'}:3"


def test_a_static_function_is_judged_and_replayed(opgauge, abs_cases, library):
    call = "short_by_one(x, y, numel(shapes.x))"
    case = opgauge("test", abs_cases(), "--engine", "lib.c", "--call", call).only
    assert (case["status"], case["failure"]["count"]) == ("wrong", 1)
    assert opgauge(*shlex.split(case["replay"])[1:]).only["status"] == "wrong"


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_each_file_takes_the_call_that_suits_it(opgauge, abs_cases, library, compile_plugin, mode):
    (opgauge.folder / "other.c").write_text(ABSOLUTE.replace("absolute", "magnitude"))
    shared = compile_plugin(library, "-Wno-address")
    calls = ("--call", CALL, "--call", "magnitude(x, y, numel(shapes.y))")
    flags = ("--baseline", f"{shared},other.c,numpy", "--mode", mode, "--max-time", "0.01")
    run = opgauge("bench", abs_cases(), "--engine", "lib.c", *calls, *flags)
    assert [(one["engine"], one["status"]) for one in run.only["baselines"]] == [
        ("absolute", "passed"),
        ("magnitude", "passed"),
        ("numpy", "passed"),
    ]
    judged = opgauge("test", abs_cases(), "--engine", "numpy", "--reference", shared, *calls[:2])
    assert (judged.code, judged.only["reference"]) == (0, "absolute")


def test_a_template_with_attributes_strides_and_an_absent_input(opgauge, write_cases):
    (opgauge.folder / "gemm.cpp").write_text(GEMM)
    a, b, c = ({"dtype": "float32", "shape": shape} for shape in (["M", "K"], ["K", "N"], ["N"]))
    case = {"dims": {"M": 3, "N": 5, "K": 7}}
    cases = write_cases(
        "ai.onnx.Gemm",
        case | {"name": "bias", "inputs": {"a": a, "b": b, "c": c}, "attrs": {"alpha": 0.5}},
        case | {"name": "padded", "inputs": {"a": a | {"strides": [16, 1]}, "b": b}},
    )
    call = (
        "blas::gemm<float>(M, N, K, float attrs.alpha, float* a, dim(strides.a, 0), b, c, y,"
        " workspace 4 * N) if dim(strides.a, 1) == 1"
    )
    run = opgauge("test", cases, "--engine", "gemm.cpp", "--call", call)
    assert [case["status"] for case in run.results["cases"]] == ["passed"] * 2, (
        run.stdout + run.stderr
    )


def test_alignas_is_kept_and_a_file_may_state_its_call(opgauge, abs_cases, library):
    demanding = ABSOLUTE.replace("long count) {", "long count) {\n  if ((long)x % 64) return;")
    library.write_text(
        f"// opgauge call: alignas(64) absolute(x, y,\n//    numel(shapes.x))\n{demanding}"
    )
    assert opgauge("test", abs_cases(), "--engine", "lib.c").code == 0
    unaligned = opgauge("test", abs_cases(), "--engine", "lib.c", "--call", CALL)
    assert "aligned to their element size only" in unaligned.only["reason"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("absolute", "write it as a call"),
        ("absolut(x, y, 1)", "has a function 'absolut' to call"),
        ("absolute(x, y, long numel(shapes.x)", "write it as a call"),
        ("absolute(x, y, long 3 +)", "argument 3: '3 +', column"),
        ("absolute(x, 3, 3)", "argument 2: the function takes 'float y[]' there"),
        ("absolute(x, y)", "too few arguments"),
        ("absolute<<<1, 1>>>(x, y, 3)", "only a kernel in a .cl or .cu file"),
        ("absolute(x, yy, 3)", "the call's 'yy' is no tensor of this case"),
        ("absolute(x, y, numel(shape.x))", "unknown name 'shape.x'"),
        ("absolute(x, y, 0.5)", "is 0.5, which int64 cannot hold"),
        ("absolute(x, NULL, 3)", "the call does not pass 'y'"),
    ],
)
def test_mistakes(opgauge, abs_cases, library, call, message):
    run = opgauge("test", abs_cases(), "--engine", "lib.c", "--call", call)
    assert run.code == 1
    assert message in run.stdout + run.stderr


def test_a_library_needs_the_types_and_a_call(opgauge, abs_cases, library, compile_plugin):
    words = ("test", abs_cases(), "--engine", compile_plugin(library, "-Wno-address"))
    assert "--call" in opgauge(*words).stderr
    assert "write it as 'long 201'" in opgauge(*words, "--call", "absolute(x, y, 201)").stderr


def test_an_opencl_kernel_with_local_memory_is_tuned(opgauge, opencl, write_cases):
    (opgauge.folder / "sums.cl").write_bytes(TILED.encode())
    (opgauge.folder / "tile.h").write_text("#ifndef TILE\n#define TILE 16\n#endif\n")
    x = {"dtype": "float32", "shape": [5, 67]}
    cases = write_cases("ai.onnx.ReduceSum", {"inputs": {"x": x}, "attrs": {"axes": [1]}})
    call = "sums<<<dim(shapes.x, 0), TILE>>>(x, y, local 4 * TILE, dim(shapes.x, 1))"
    words = (cases, "--engine", "sums.cl", "--call", call)
    run = opgauge("test", *words)
    assert run.code == 0, run.stdout + run.stderr
    assert run.results["machine"]["device"]["kind"] == "opencl"
    tuned = opgauge("tune", *words, "-D", "TILE=16,1000000", "--baseline", "none")
    assert tuned.only["parameters"] == {"TILE": 16}
    assert [one["status"] == "passed" for one in tuned.only["tuning"]["tried"]] == [True, False]
    assert "say how to launch" in opgauge("test", *words[:3]).stderr


def test_an_opencl_kernel_s_faults_are_named(opgauge, opencl, abs_cases):
    file = opgauge.folder / "abs.cl"
    words = ("test", abs_cases(), "--engine", file, "--call")
    file.write_text(
        "kernel void run(global float* x, global float* y) {\n"
        "  y[get_global_id(0)] = fabs(x[get_global_id(0)]);\n}\n"
    )
    assert opgauge(*words, "run<<<numel(shapes.x)>>>(x, y)").code == 0
    overrun = opgauge(*words, "run<<<ceilDiv(numel(shapes.x), 16), 16>>>(x, y)")
    assert "past the end of output 'y'" in overrun.only["reason"]
    assert "takes 2 arguments" in opgauge(*words, "run<<<1>>>(x, y, int 1)").stderr
    file.write_text(file.read_text().replace("fabs", "fabz"))
    assert "abs.cl:2" in opgauge(*words, "run<<<1>>>(x, y)").stderr.splitlines()[-1]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")
def test_a_cuda_kernel_compiles_once_and_passes_or_finds_no_gpu(opgauge, abs_cases):
    (opgauge.folder / "abs.cu").write_text(
        "template <int Step> __global__ void run(const float* x, float* y, int n) {\n"
        "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "  if (i < n) y[i] = fabsf(x[i]);\n}\n"
    )
    call = "run<1><<<ceilDiv(numel(shapes.x), 256), 256>>>(x, y, numel(shapes.x))"
    for compilations in (1, 0):
        run = opgauge("test", abs_cases(), "--engine", "abs.cu", "--call", call)
        assert run.stderr.count("Compiling") == compilations
        assert run.only["status"] == "passed" or "needs the device 'cuda'" in run.only["reason"]
