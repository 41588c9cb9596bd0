"""The repaired wheel. `make test-wheel` installs it in a new environment, and runs this there."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import pytest

# What manylinux lets a wheel take from the system.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux")


@pytest.fixture(scope="module")
def wheel(prefix):
    if not (prefix / "__init__.py").exists():
        pytest.skip("opgauge was not installed from a wheel; `make test-wheel` does that")
    return importlib.metadata.distribution("opgauge")


@pytest.fixture(scope="module")
def native_files(wheel):
    paths = [Path(file.locate()) for file in wheel.files]
    found = [path for path in paths if path.read_bytes().startswith(b"\x7fELF")]
    assert {"opgauge", "_host.abi3.so"} <= {path.name for path in found}
    return found


def test_no_library_of_ours_comes_from_the_system(native_files, prefix):
    bundled = prefix.with_name("opgauge.libs")
    for path in native_files:
        listing = subprocess.check_output(["ldd", path], text=True, env={})
        for name, place in re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.MULTILINE):
            assert SYSTEM_LIBRARY.match(name) or Path(place).resolve().parent == bundled, (
                f"{path.name} takes {name} from {place}"
            )


def test_only_our_libraries_are_bundled_and_each_has_its_notice(wheel):
    notices = {file.name for file in wheel.files if file.parent.name == "third-party"}
    bundled = {
        re.fullmatch(r"lib(.+)-\w+\.so.*", file.name)[1]
        for file in wheel.files
        if file.parent.name == "opgauge.libs"
    }
    assert "tbb" in bundled
    # A device's driver has no notice, so one that was bundled by mistake shows here too.
    assert bundled | {"cli11", "nanobind", "nlohmann-json", "robin-map", "xxhash"} <= notices


def test_the_tag_names_the_python_that_the_kernels_need(wheel):
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tags = re.findall(r"^Tag: (.*)", wheel.read_text("WHEEL"), re.MULTILINE)
    expected = "cp312-abi3" if sys.version_info >= (3, 12) else f"{python}-{python}"
    assert {tag.split("_")[0] for tag in tags} == {f"{expected}-manylinux"}
