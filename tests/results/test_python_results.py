"""Python's view of a case of the result document."""

import opgauge

CASE = {"name": "a", "op": "Op", "full_name": "Op.a", "status": "passed"}


def only_case(**keys):
    return opgauge.Results({"schema": 1, "cases": [{**CASE, **keys}]})[0]


def test_the_document_says_what_fails_a_run():
    assert not only_case(status="from the future", failed=False).failed
    assert only_case(status="wrong", failed=True).failed


def test_without_that_key_the_status_decides():
    failing = [name for name in ("passed", "wrong", "skipped") if only_case(status=name).failed]
    assert failing == ["wrong"]


def test_how_a_case_was_set_up():
    case = only_case(
        inputs=[{"name": "x"}, {"name": "w", "constant": True}],
        dims={"K": 512},
        sweep={"dtype": "float32"},
        precision="tf32",
        prepare_ms=1.5,
        baselines=[{"engine": "numpy", "status": "passed", "prepare_ms": 0.25}],
    )
    assert [one["constant"] for one in case.inputs] == [False, True]
    assert (case.dims, case.sweep, case.precision) == ({"K": 512}, {"dtype": "float32"}, "tf32")
    assert (case.prepare_ms, case.baselines[0].prepare_ms) == (1.5, 0.25)

    bare = only_case()
    assert (bare.inputs, bare.dims, bare.sweep) == ((), {}, {})
    assert (bare.precision, bare.prepare_ms) == (None, None)
