"""Packs a built tree into one archive, for a GPU machine that can install nothing."""

from __future__ import annotations

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TEST_PROGRAMS = ["device", "gpu_kernels", "reference_gpu"]
# Every Linux has its own, and PyTorch must load that same one.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def copy_notice(library: Path, notices: Path) -> None:
    """Debian's, if the library comes from there."""
    if shutil.which("dpkg-query") is None:
        return
    search = ["dpkg-query", "--search", f"*/{library.name}"]
    package = subprocess.run(search, capture_output=True, text=True).stdout.partition(":")[0]
    if (notice := Path("/usr/share/doc", package, "copyright")).is_file():
        shutil.copy(notice, notices / package)


def make_portable(kit: Path) -> None:
    programs = [kit / "bin/opgauge", *kit.glob("tests/*_tests"), *kit.rglob("*.so")]
    for program in programs:
        for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", program)):
            if not SYSTEM_LIBRARIES.match(name) and not (kit / "lib" / name).exists():
                shutil.copy(path, kit / "lib" / name)
                copy_notice(Path(path), kit / "licenses")
    patchelf = Path(sys.executable).with_name("patchelf")
    for binary in [*programs, *kit.glob("lib/*.so.*")]:
        up = "../" * (len(binary.relative_to(kit).parts) - 1)
        output_of("strip", "--strip-unneeded", binary)
        output_of(patchelf, "--force-rpath", "--set-rpath", f"$ORIGIN/{up}lib", binary)


def assemble(build: Path, kit: Path) -> None:
    shutil.rmtree(kit, ignore_errors=True)
    output_of("cmake", "--install", build, "--prefix", kit)
    shutil.rmtree(kit / "lib/cmake")
    for archive in kit.rglob("*.a"):
        archive.unlink()
    for folder in ["tests", "licenses"]:
        (kit / folder).mkdir()
    for name in TEST_PROGRAMS:
        shutil.copy(build / "tests" / name / f"{name}_tests", kit / "tests")
    for file in [*HERE.glob("*.cu"), *HERE.glob("kit_*.py"), HERE / "run_kit.py"]:
        shutil.copy(file, kit)
    shutil.copy(ROOT / "tests/gpu_kernels/torch_check.py", kit / "tests")
    shutil.copy(ROOT / "examples/triton_softmax/softmax.py", kit / "tests")
    shutil.copy(ROOT / "LICENSE", kit / "licenses/opgauge")
    for part in importlib.metadata.files("cloudpickle") or ():
        if part.suffix != ".pyc":
            target = kit / "lib/opgauge/python" / part
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(part.locate()), target)
    make_portable(kit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("folder", type=Path, help="gets opgauge-gpu-kit, and the same as .tar.gz")
    arguments = parser.parse_args()
    kit = arguments.folder / "opgauge-gpu-kit"
    assemble(arguments.build, kit)
    archive = kit.with_suffix(".tar.gz")
    with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
        packed.add(kit, kit.name)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
