"""The examples with weights, an alias and derived inputs, each beside its baseline."""

import pytest
from contract.stating import BRIEFLY, ROOT, expect

FLAGS = {
    "packed_gemm": "--engine {0}/gemm.c --baseline onnxruntime",
    "kv_append": "--engine {0}/append.c --reference {0}/append.py --baseline {0}/append.py",
    "int4_matvec": "--engine {0}/matvec.c --reference {0}/reference.py --baseline onnxruntime",
}


@pytest.mark.parametrize("example", FLAGS)
def test_it_is_timed_against_a_fairly_treated_baseline(opgauge, example):
    folder = ROOT / "examples" / example
    flags = [word.format(folder) for word in FLAGS[example].split()]
    run = opgauge("bench", folder, *flags, *BRIEFLY)
    expect(run)
    assert not [warning for warning in run.results["warnings"] if "constant" in warning]
    for result in run.cases.values():
        assert [one["reason"] for one in result["baselines"]] == [None]
        assert result["speedup"] > 0
        assert not [warning for warning in result["warnings"] if "not tried" in warning]
