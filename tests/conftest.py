"""Fixtures that run the real command, and build real engines for it."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Tests share the cores, and an idle thread pool that spins takes them from another test.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

if importlib.util.find_spec("torch"):
    os.environ.setdefault("OPGAUGE_TORCH_PYTHON", sys.executable)


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    results: dict

    @property
    def cases(self):
        return {case["name"]: case for case in self.results["cases"]}

    @property
    def only(self):
        (case,) = self.results["cases"]
        return case

    @staticmethod
    def lasting_warnings(case):
        """Without those that depend on how busy the machine is."""
        return [w for w in case["warnings"] if "disturbed" not in w and "drifting" not in w]


class Command:
    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = folder
        self.environment = {**os.environ, "OPGAUGE_PYTHON": sys.executable}
        self.environment.setdefault("OPGAUGE_HOST_PROFILE", "built-in")

    def __call__(self, *arguments, env=None, timeout=600):
        """Runs in the test's folder. A run gets a --json file, which is read back."""
        words = [str(word) for word in arguments]
        file = self.folder / "last-results.json"
        file.unlink(missing_ok=True)
        if words[:1] in (["test"], ["bench"], ["tune"]) and "--json" not in words:
            words += ["--json", str(file)]
        done = subprocess.run(
            [self.binary, *words],
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        results = json.loads(file.read_text()) if file.exists() else {}
        return Run(done.returncode, done.stdout, done.stderr, results)


@pytest.fixture(scope="session")
def binary():
    """OPGAUGE_BINARY, else the command that is installed beside this interpreter."""
    path = Path(os.environ.get("OPGAUGE_BINARY") or Path(sys.executable).parent / "opgauge")
    assert path.exists(), f"{path} is missing: run `make build`, or set OPGAUGE_BINARY"
    return path.absolute()


@pytest.fixture(scope="session")
def prefix(binary, tmp_path_factory):
    """The command's installation. A build tree is installed first."""
    tree = Path(subprocess.check_output([binary, "info", "--prefix"], text=True).strip())
    if not (tree / "CMakeCache.txt").exists():
        return tree
    installed = tmp_path_factory.mktemp("opgauge")
    subprocess.run(["cmake", "--install", tree, "--prefix", installed], check=True)
    return installed


@pytest.fixture
def opgauge(binary, tmp_path, tmp_path_factory):
    command = Command(binary, tmp_path)
    # PoCL keeps its usual cache, where the C++ tests have left the kernels that take long to build.
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    command.environment.setdefault("POCL_CACHE_DIR", str(usual / "pocl" / "kcache"))
    command.environment["XDG_CACHE_HOME"] = str(tmp_path_factory.getbasetemp() / "cache")
    return command


@pytest.fixture
def write_cases(tmp_path):
    def write(op, *cases, name="cases.json", **keys):
        path = tmp_path / name
        path.write_text(json.dumps({"op": op, **keys, "cases": cases}))
        return path

    return write


@pytest.fixture
def python_engine(tmp_path):
    """Writes a file with `np`, `opgauge` and `engine` defined before the given source."""

    def write(source, name="mine"):
        path = tmp_path / f"{name}.py"
        heading = f"import numpy as np, opgauge\nengine = opgauge.Engine({name!r})\n"
        path.write_text(heading + textwrap.dedent(source))
        return path

    return write


@pytest.fixture(scope="session")
def compile_plugin(tmp_path_factory):
    """Builds a C file against the public header alone."""

    def build(source, *flags):
        plugin = tmp_path_factory.mktemp("plugin") / f"{Path(source).stem}.so"
        compiler = shutil.which(os.environ.get("CC", "cc"))
        options = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        command = [compiler, *options, f"-I{ROOT / 'include'}", source, "-o", plugin, *flags]
        subprocess.run(command, check=True)
        return plugin

    return build


@pytest.fixture(scope="session")
def built(binary):
    """Finds a file under OPGAUGE_BUILD_DIR, the binary's own build tree, or build/release."""
    trees = [os.environ.get("OPGAUGE_BUILD_DIR"), binary.parents[1], ROOT / "build" / "release"]
    found = [Path(tree) for tree in trees if tree and Path(tree, "tests/device/abacus.so").exists()]
    assert found, "the test plugins are not built; build them, or set OPGAUGE_BUILD_DIR"

    def find(name):
        path = found[0].absolute() / "tests" / "device" / name
        if not path.exists():
            pytest.skip(f"{path} was not built: its device's headers are missing")
        return path

    return find


@pytest.fixture
def opencl(opgauge, write_cases):
    """Skips unless an OpenCL device runs on the CPU, as PoCL's does, and there is no other."""
    # The case's op is declined, so nothing is compiled or run.
    cases = write_cases(
        "my.Op",
        {"name": "a", "inputs": {"x": {"dtype": "bool", "shape": []}}, "outputs": {"y": {}}},
    )
    run = opgauge("test", cases, "--engine", "reference-gpu")
    device = run.results["machine"]["device"]
    if device["kind"] != "opencl" or device["architecture"] != os.uname().machine:
        pytest.skip("needs PoCL (pocl-opencl-icd) as the only device")


@pytest.fixture
def mock_cuda(built):
    folders = [str(built("mock_cuda")), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


@pytest.fixture(scope="session")
def torch_python():
    path = os.environ.get("OPGAUGE_TORCH_PYTHON")
    if not path:
        pytest.skip("install PyTorch, or set OPGAUGE_TORCH_PYTHON to an interpreter that has it")
    return path


@pytest.fixture
def run_with_torch(torch_python, tmp_path):
    """Runs source that has `opgauge` defined in the interpreter that has PyTorch."""
    # This package alone, and none of its neighbours, which are for another interpreter.
    package = importlib.util.find_spec("opgauge").origin
    heading = (
        "import importlib.util as u, sys\n"
        f"spec = u.spec_from_file_location('opgauge', {package!r})\n"
        "opgauge = sys.modules['opgauge'] = u.module_from_spec(spec)\n"
        "spec.loader.exec_module(opgauge)\n"
    )

    def run(source):
        command = [torch_python, "-c", heading + textwrap.dedent(source)]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    return run


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public sample files are not beside this checkout")
    return folder
