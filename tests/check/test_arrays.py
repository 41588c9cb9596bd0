"""opgauge.check on NumPy functions: what does not depend on PyTorch."""

import threading

import numpy as np
import opgauge
import pytest

X = np.random.default_rng(0).uniform(-1, 1, (6, 40)).astype(np.float32)


def softmax(x, scale=1.0):
    powers = np.exp(scale * (x - x.max(-1, keepdims=True)))
    return powers / powers.sum(-1, keepdims=True)


def unshifted(x, scale=1.0):
    return np.exp(scale * x) / np.exp(scale * x).sum(-1, keepdims=True)


def test_a_probe_finds_what_the_arguments_hide(capsys):
    assert opgauge.check(softmax, softmax, (X,), {"scale": 2.0})
    result = opgauge.check(unshifted, softmax, X)
    assert (result.status, result.reference) == ("wrong", "eager")
    assert "on a probe" in result.reason
    assert result.reason in capsys.readouterr().err
    assert opgauge.check(unshifted, softmax, X, domain={"x": (-20, 20)})


def test_arguments_and_results_may_nest():
    def reference(pair, options, negates=False):
        total = pair[0] + options["bias"] * (-1 if negates is True else 1)
        return {"total": total, "rest": (None, float(pair[1].max()), [total.argmax(-1)])}

    def incomplete(pair, options, negates=False):
        return {"total": reference(pair, options, negates)["total"]}

    args = ([X, X[0]], {"bias": X[1], "unused": None})
    assert opgauge.check(reference, reference, args, {"negates": True})
    result = opgauge.check(incomplete, reference, args)
    assert "returned result.total, and the reference result.total, result.rest.1" in result.reason


def test_the_reference_decides_the_dtype():
    result = opgauge.check(lambda x: x.astype("f2"), lambda x: x + 0, X)
    assert "wrong dtype: float16, expected float32" in result.reason


def add_in_place(x, total):
    total += x


@pytest.mark.parametrize("reference", [add_in_place, lambda x, total: total + x])
def test_an_update_in_place_is_judged_and_leaves_the_callers_array(reference):
    total = X[::-1].copy()
    assert opgauge.check(add_in_place, reference, (X, total), mutates="total")
    overwrites = opgauge.check(
        lambda x, total: np.copyto(total, x), reference, (X, total), mutates=["total"]
    )
    assert "output 'new total'" in overwrites.reason
    np.testing.assert_array_equal(total, X[::-1])


def test_a_kernel_may_keep_only_what_is_constant():
    packed = []

    def caching(x, w):
        packed[:] = packed or [w.T.copy()]
        return x @ packed[0]

    assert opgauge.check(caching, lambda x, w: x @ w.T, (X, X[:3]), constant="w")
    assert "keeps 'w'" in opgauge.check(caching, lambda x, w: x @ w.T, (X, X[:3])).reason


@pytest.mark.parametrize("dims", [{"x": ("M", "N")}, {"N": 40}])
def test_dims_find_a_dropped_tail(dims):
    def by_eights(x):
        return x[:, : x.shape[1] // 8 * 8].sum(-1)

    def reference(x):
        return x.sum(-1)

    assert opgauge.check(by_eights, reference, X, dims=dims, seed=1).status == "wrong"
    assert opgauge.check(
        by_eights, reference, X, dims=dims | {"N": {"value": 40, "multipleOf": 8}}, fuzz=5
    )


def test_a_comparison_replaces_the_budget():
    def same_set(got, want):
        return sorted(got) == sorted(want)

    def reference(x):
        return np.sort(x[0])

    assert opgauge.check(lambda x: x[0].copy(), reference, X, compare=same_set)
    assert opgauge.check(lambda x: x[1].copy(), reference, X, compare=same_set).status == "wrong"


def test_the_reference_is_the_baseline():
    result = opgauge.check(softmax, softmax, X, benchmark=True, max_time=0.05)
    assert [(one.engine, one.status) for one in result.baselines] == [("eager", "passed")]
    assert result.speedup > 0


def test_a_kernel_that_does_not_load_is_a_result():
    lock = threading.Lock()

    class Breaks:
        def __reduce__(self):
            return __import__, ("no_such_module",)

    unsendable = opgauge.check(lambda x: lock and x, softmax, X)
    assert (unsendable.status, unsendable.failed) == ("error", True)
    assert "cannot be sent" in unsendable.reason
    assert "no_such_module" in opgauge.check(Breaks(), softmax, X).reason


@pytest.mark.parametrize(
    ("reference", "keywords", "message"),
    [
        (softmax, {"mutates": "y"}, "mutates names 'y'; the reference's tensors are x"),
        (softmax, {"dims": {"x": ["M"]}}, "1 axes, and it has shape"),
        (softmax, {"dims": {"x": ["M", "M"]}}, "dim M is 6, but 40"),
        (lambda x: None, {}, "returns no tensor"),
        (lambda x: np.random.default_rng().random(9), {}, "other results in each call"),
    ],
)
def test_a_mistake_of_the_callers_is_named(reference, keywords, message):
    with pytest.raises(ValueError, match=message):
        opgauge.check(softmax, reference, X, **keywords)


def centred_sums(x):
    return (x / 3 - (x / 3).mean(0)).sum(0), x


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_an_output_that_is_zero_but_for_roundings_may_hold_other_noise(dtype):
    def reordered(x):
        return (x / 3).sum(0) - (x / 3).mean(0) * len(x), x

    x = X.astype(dtype)
    assert opgauge.check(reordered, centred_sums, x, domain=(-1, 1))
    assert opgauge.check(lambda x: (0 * x[0], x), centred_sums, x, domain=(-1, 1))
    assert not opgauge.check(lambda x: (x[0] / 10, x), centred_sums, x, domain=(-1, 1))


def test_an_error_term_that_is_computed_on_purpose_is_no_noise():
    def two_sum(a, b):
        part = (a + b) - a
        return a + b, (a - (a + b - part)) + (b - part)

    assert not opgauge.check(lambda a, b: (a + b, 0 * a), two_sum, (X, X[::-1].copy()))


def test_a_kernel_may_err_as_much_as_its_reference_does():
    def with_step(size):
        return lambda x: (x + x[::-1] * size) - x[::-1] * size

    assert opgauge.check(with_step(1001), with_step(1000), X, domain=(-1, 1))
    assert not opgauge.check(lambda x: x * 1.01, with_step(1000), X, domain=(-1, 1))
