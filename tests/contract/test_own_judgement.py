"""@engine.check, opgauge.Within, and the attributes that an op of one's own gets."""

from contract.stating import BRIEFLY, case, expect, tensor

LARGEST = """
import os

@engine.reference("my.Largest")
def expected(x, how):
    indices = np.argsort(-x)[:5]
    return x[indices], indices

@engine.kernel("my.Largest")
def largest(x, how):
    os.environ["IS_UNDER_TEST"] = "1"
    indices = np.argsort(x)[-5:]
    if how in ("repeats", "returns-false"):
        indices[0] = indices[1]
    return x[indices].astype("f8" if how == "other-dtype" else "f4"), indices

@engine.check("my.Largest")
def valid(inputs, got, want, how):
    assert "IS_UNDER_TEST" not in os.environ
    if how == "raises":
        raise KeyError("a slip of the check's")
    if how == "returns-false":
        return len(set(got[1])) == 5
    if how != "accepts-all":
        assert len(set(got[1])) == 5, "an index is repeated"
        np.testing.assert_array_equal(inputs[0][got[1]], got[0])
        np.testing.assert_array_equal(np.sort(got[0]), np.sort(want[0]))
"""
OUTPUTS = {"values": tensor(5), "indices": tensor(5, dtype="int64")}


def largest(how):
    return case(how, {"x": tensor(200)}, OUTPUTS, attrs={"how": how})


def test_a_check_replaces_the_comparison(opgauge, python_engine, write_cases):
    verdicts = {
        "any-order": "passed",
        "accepts-all": "passed",
        "repeats": r"wrong: .*an index is repeated \(.*mine.py:\d+\)",
        "returns-false": "wrong: .*returned False",
        "other-dtype": "wrong: .*wrong dtype",
        "raises": "error: .*a slip of the check's",
    }
    cases = write_cases("my.Largest", *map(largest, verdicts))
    flags = ["--engine", python_engine(LARGEST), "--baseline", "reference"]
    run = opgauge("bench", cases, *flags, *BRIEFLY)
    expect(run, verdicts)
    assert run.lasting_warnings(run.cases["any-order"]) == []
    assert run.cases["any-order"]["baselines"][0]["status"] == "passed"
    assert "proves little" in run.cases["accepts-all"]["warnings"][0]


def test_without_the_check_another_order_is_wrong(opgauge, python_engine, write_cases):
    unchecked = python_engine(LARGEST[: LARGEST.index("@engine.check")], name="unchecked")
    flags = [write_cases("my.Largest", largest("any-order")), "--engine", unchecked]
    expect(opgauge("test", *flags), otherwise="wrong")
    expect(opgauge("test", *flags, "--reference", python_engine(LARGEST)))


def test_a_reference_states_each_elements_error(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Same")
        def expected(x, how):
            errors = {"negative": -1, "misshapen": np.ones(3), "nan": np.nan}
            return opgauge.Within(x.astype(np.float64), errors.get(how, [0.5, 0]))

        @engine.kernel("my.Same")
        def same(x, how):
            offsets = {"inside": [0.4, 0], "outside": [0.6, 0], "elsewhere": [0, 1e-6], "nan": 9}
            return x + np.float32(offsets.get(how, 0))
    """)
    verdicts = {
        "inside": "passed",
        "outside": "wrong",
        "elsewhere": "wrong",
        "negative": "error: .*Within.*negative",
        "misshapen": r"error: .*Within.*\[3\].*\[50, 2\]",
        "nan": "wrong|error",
    }
    x = tensor(50, 2, domain=[1, 2])
    cases = (case(how, {"x": x}, attrs={"how": how}) for how in verdicts)
    expect(opgauge("test", write_cases("my.Same", *cases), "--engine", engine), verdicts)


def test_booleans_stay_booleans(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Same")
        @engine.kernel("my.Same")
        def same(x, causal, flips, count):
            assert causal is True and type(count) is int, (causal, count)
            assert [flip is bool(flip) for flip in flips] == [True, True], flips
            return x.copy()
    """)
    attrs = {"causal": True, "flips": [False, True], "count": 1}
    cases = write_cases("my.Same", case("a", {"x": tensor(3)}, attrs=attrs))
    expect(opgauge("test", cases, "--engine", engine, "--capture-bundles", "captured"))
    for source in [cases, "captured"]:
        expect(opgauge("test", source, "--engine", engine))
