"""--shard, and opgauge merge."""

import json

import pytest

X = {"x": {"dtype": "int32", "shape": [5]}}


@pytest.fixture
def suite(write_cases):
    def write(names):
        return write_cases("ai.onnx.Unique", *({"name": name, "inputs": X} for name in names))

    return write


def shard_of(opgauge, *arguments):
    return {name.rpartition(".")[2] for name in opgauge("list", *arguments).stdout.split()}


def test_shards_are_complete_and_depend_on_the_name_alone(opgauge, suite):
    names = [f"n{number}" for number in range(300)]
    shards = [shard_of(opgauge, suite(names), f"--shard={i}/3") for i in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(names)
    assert min(map(len, shards)) > 70
    fewer = names[::-7]
    assert shard_of(opgauge, suite(fewer), "--shard=2/3") == shards[1] & set(fewer)
    # Versions of opgauge must agree with each other.
    assert sorted(shards[0] & set(names[:10])) == ["n0", "n1", "n2", "n3", "n8"]


@pytest.mark.parametrize(
    "text", ["0/2", "3/2", "1", "1/", "/2", "a/b", "-1/2", "1/2/3", "1/" + "9" * 30]
)
def test_a_bad_shard_is_refused(opgauge, text):
    run = opgauge("test", f"--shard={text}")
    assert (run.code, "is not I/N" in run.stderr) == (1, True)


def test_merging_gives_the_whole_run_and_its_verdict(opgauge, suite, tmp_path):
    files = [f"{i}.out" for i in range(1, 5)]

    def run_shards(*paths):
        return [
            opgauge("test", *paths, f"--shard={file[0]}/4", "--json", file).code for file in files
        ]

    assert 1 in run_shards(suite("abc"))  # one of four is empty
    run = opgauge("merge", *files, "-o", "all.out")
    merged = json.loads((tmp_path / "all.out").read_text())
    assert (run.code, merged["warnings"], "shard" in merged) == (0, [], False)
    assert [case["name"] for case in merged["cases"]] == list("abc")
    assert {case["ran_on"]["hostname"] for case in merged["cases"]} == {
        merged["machine"]["hostname"]
    }

    (tmp_path / "broken.json").write_text("{")
    run_shards(suite("abc"), "broken.json")
    run = opgauge("merge", *files, "-o", "all.out")
    assert (run.code, "4 cases: 3 passed, 1 invalid" in run.stdout) == (1, True)

    opgauge("test", suite("abc"), "--shard=4/4", "--seed=5", "--json", "other.out")
    for given, message in [
        (files[:3], "shard 4/4 is missing"),
        (files * 2, "is in both"),
        ([*files[:3], "other.out"], "settings.seed is 0 and 5"),
        (["broken.json"], "broken.json"),
    ]:
        run = opgauge("merge", *given, "-o", "refused.out")
        assert (run.code, message in run.stderr) == (1, True), run.stderr
    assert not (tmp_path / "refused.out").exists()


def test_shards_of_different_selections_are_not_joined(opgauge, suite):
    cases = suite(f"n{number}" for number in range(20))
    opgauge("test", cases, "--shard=1/2", "--json", "1.out")
    opgauge("test", cases, "--shard=2/2", "--filter=n1*", "--json", "2.out")
    run = opgauge("merge", "1.out", "2.out", "-o", "all.out")
    assert (run.code, "shards of different selections" in run.stderr) == (1, True)


def test_a_shard_that_verified_nothing_fails_the_whole(opgauge, suite, tmp_path):
    cases = suite(f"n{number}" for number in range(20))
    (tmp_path / "skip.toml").write_text(
        '[meta]\nversion = 1\n[[test_skips]]\nfilters = ["*"]\nreason = "no device here"'
    )
    opgauge("test", cases, "--shard=1/2", "--json", "1.out")
    for flag, code in [
        ("--test-config=skip.toml", 1),
        ("--skip-graph-validation", 1),
        ("--seed=0", 0),
    ]:
        opgauge("test", cases, "--shard=2/2", flag, "--json", "2.out")
        run = opgauge("merge", "1.out", "2.out", "-o", "all.out")
        assert (run.code, "2.out verified none" in run.stdout) == (code, code == 1), flag
