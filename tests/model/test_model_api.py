import ctypes
import shutil
import subprocess

import numpy as np
import pytest
from opgauge import model


def test_predicts_a_transpose_and_its_parts():
    result = model.predict(np.float32, np.array([32, 64]), (1, 32), [64, 1], cores=8)
    assert result.cycles == pytest.approx(5879.245638788, abs=1e-6)
    assert result.effective == model.View([32, 64], [1, 32], [64, 1])
    assert [(level.bytes, level.source_step) for level in result.levels] == [
        (8192, 128),
        (128, 128),
    ]
    levels = sum(level.cycles for level in result.levels)
    assert result.startup_cycles + result.transfer_cycles + levels == pytest.approx(result.cycles)


def test_options_reach_the_model():
    copy = ("float32", [4, 40], [64, 1], [64, 1], 2)
    assert model.predict(*copy, full=[4, 64]).effective.dims == [160]
    assert model.predict(*copy, full=[4, 64], tile=[0, 1]).cycles == pytest.approx(199.982959002)
    assert model.predict(*copy, declared_width=2).fallback_reason == "dtype_unsupported"
    assert model.predict(*copy, cv_fusion=True).model == "NDDMA_LEGACY"
    assert model.evaluate(*copy, ids=[0, 0]).fallback_reason == "codegen_mismatch"


@pytest.mark.skipif(shutil.which("cc") is None, reason="no C compiler")
def test_emitted_c_gives_what_constants_give(tmp_path):
    symbolic = model.predict("float16", ["n", 64], [1, "n"], ["pitch", 1], "block_dim")
    (tmp_path / "cycles.c").write_text(symbolic.emit_c("cycles"))
    flags = ["-std=c99", "-Wall", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "cycles.c", "-o", "cycles.so", "-lm"], cwd=tmp_path, check=True)
    cycles = ctypes.CDLL(str(tmp_path / "cycles.so")).cycles
    cycles.argtypes, cycles.restype = [ctypes.c_double] * 3, ctypes.c_double
    for cores, n, pitch in [(1, 7, 64), (2, 32, 80), (3, 100, 64), (40, 5, 65)]:
        constant = model.predict("float16", [n, 64], [1, n], [pitch, 1], cores)
        assert cycles(cores, n, pitch) == pytest.approx(constant.cycles, rel=1e-12)


def test_a_plan_is_the_sum_of_its_calls():
    tiling = model.plan("int8", [1001, 777], [1, 1001], [777, 1], 8, buffer_bytes=4096)
    assert tiling.tile_bytes <= 4096
    assert sum(call.calls * np.prod(call.dims) for call in tiling.calls) == 1001 * 777
    assert tiling.cycles == pytest.approx(sum(c.cycles * c.calls_per_core for c in tiling.calls))


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"dims: in 'n \+': column 4"):
        model.predict("int8", ["n +"], [1], [1])
    with pytest.raises(TypeError, match=r"src_strides: 1\.5 is neither"):
        model.predict("int8", [4], [1.5], [1])
    with pytest.raises(ValueError, match="did you mean 'ascend-v35'"):
        model.predict("int8", [4], [1], [1], profile="ascend-v53")
    with pytest.raises(ValueError, match="'int' cannot be a name in C"):
        model.predict("int8", ["int"], [1], [1]).emit_c()
