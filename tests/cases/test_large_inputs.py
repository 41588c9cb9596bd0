"""Small files that stand for much, under a cap on memory and on the CPU's time."""

import json
import resource
import subprocess

import pytest

X = {"x": {"dtype": "float32", "shape": [1]}}
MANY = 100_000


@pytest.fixture
def capped(binary, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    def run(*arguments):
        command = [binary, "list", *arguments]
        return subprocess.run(command, cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)

    return run


def swept(name):
    sweep = {"shape": [[size] for size in range(1, 244)], "inputs.x.max": list(range(1, 244))}
    return {"name": name, "inputs": {"x": {"dtype": "float32"}}, "sweep": sweep}


@pytest.mark.parametrize("files", [1, 400])
def test_sweeps_are_limited_over_the_whole_run(capped, write_cases, files):
    for file in range(files):
        cases = [swept(f"c{file}-{number}") for number in range(400 // files)]
        write_cases("ai.onnx.Abs", *cases, name=f"{file}.json")
    run = capped(".")
    assert (run.returncode, run.stdout) == (1, "")
    assert "one run takes at most 1000000 cases" in run.stderr


def test_a_sweep_of_a_long_case_is_limited(capped, write_cases):
    run = capped(write_cases("ai.onnx.Abs", swept("long") | {"provenance": "x" * MANY}))
    assert (run.returncode, "split the suite" in run.stderr) == (1, True)


def test_a_large_sweep_keeps_its_place(capped, write_cases):
    large = {"name": "b", "inputs": X, "sweep": {"args.n": list(range(1200))}}
    for case in (
        {"name": "a", "inputs": X},
        large,
        large | {"name": "c"},
        {"name": "d", "inputs": X},
    ):
        write_cases("ai.onnx.Abs", case, name=f"{case['name']}.json")
    letters = [name.removeprefix("ai.onnx.Abs.")[0] for name in capped(".").stdout.split()]
    assert "".join(letters) == "a" + "b" * 1200 + "c" * 1200 + "d"


@pytest.mark.parametrize(
    ("flag", "name", "text", "cause"),
    [
        (
            "--shape-file",
            "a.yaml",
            f'a: &a "{"x" * MANY}"\nabs: [{"*a," * 33000}]\n',
            "a.yaml:1: its aliases and keys unfold to over",
        ),
        (
            "--shape-file",
            "a.json",
            json.dumps({"x" * MANY: [[]] * 30000}),
            "a.json:1: the keys above this line are too long",
        ),
        (
            "--test-config",
            "a.toml",
            "\n" + "a." * 50000 + "a = 1",
            "a.toml:2: a key has over 32 dotted",
        ),
        ("--test-config", "a.toml", "[" + '"a".' * 50000 + "a]", "a key has over 32 dotted"),
        ("--test-config", "a.toml", 'a = {b = """\n\\"""", ' + "a." * 50000 + "a = 1}", "over 32"),
    ],
    ids=["aliases", "long-key", "dotted", "dotted-table", "dotted-after-a-string"],
)
def test_a_file_that_unfolds_is_refused(capped, tmp_path, flag, name, text, cause):
    (tmp_path / name).write_text(text)
    run = capped(flag, name)
    assert (run.returncode, cause in run.stderr) == (1, True), run.stderr[:300]


def test_dots_in_strings_and_comments_are_no_keys(capped, tmp_path):
    dots = "." * 99
    rule = f'[[test_skips]] # {dots}\nfilters = [\'{dots}\', \'*\']\nreason = """\n{dots}"""'
    (tmp_path / "a.toml").write_text(f"[meta]\nversion = 1\n{rule}")
    assert capped("--test-config", "a.toml").returncode == 0


def many_fixtures():
    def case(number):
        values = {"$ref": f"#/fixtureArrays/f{number}"}
        return {
            "name": f"c{number}",
            "inputs": {"x": X["x"] | {"dist": "values", "values": values}},
        }

    count = MANY // 2
    return {
        "fixtureArrays": {f"f{number}": [1] for number in range(count)},
        "cases": [case(number) for number in range(count)],
    }


def many_nodes():
    names = ["x", *(f"v{number}" for number in range(MANY // 2)), "y"]
    nodes = [{"op": "Abs", "inputs": [a], "outputs": [b]} for a, b in zip(names, names[1:])]
    return {"cases": [{"nodes": nodes, "inputs": X, "outputs": {"y": {}}}]}


LONG_FILES = {
    "args": lambda: {"cases": [{"inputs": X, "args": {f"a{n}": n for n in range(2 * MANY)}}]},
    "tags": lambda: {"cases": [{"inputs": X, "tags": [f"t{n}" for n in range(2 * MANY)]}]},
    "fixtures": many_fixtures,
    "nodes": many_nodes,
}


@pytest.mark.parametrize("kind", LONG_FILES)
def test_long_lists_are_read(capped, tmp_path, kind):
    (tmp_path / "long.json").write_text(json.dumps({"op": "ai.onnx.Abs"} | LONG_FILES[kind]()))
    run = capped("long.json")
    assert (run.returncode, run.stderr[:300]) == (0, "")


def test_every_yaml_document_is_read(capped, tmp_path):
    (tmp_path / "a.yaml").write_text("---\nabs: [[2]]\n---\nneg: [[3]]\n---\n")
    names = capped("--shape-file", "a.yaml", "--dtypes", "float32").stdout.split()
    assert names == ["ai.onnx.Abs.abs-2-float32", "ai.onnx.Neg.neg-3-float32"]
    (tmp_path / "a.yaml").write_text("abs: [[2]]\n---\nabs: [[3]]\n")
    assert "a.yaml:3: the key 'abs' was given already" in capped("--shape-file", "a.yaml").stderr


@pytest.mark.parametrize(
    ("text", "line"), [(",", 1), ("abs: [[4]]\n---\n, x", 3), ("{abs: [[4]]},\n{neg: [[5]]}", 1)]
)
def test_a_stray_comma_in_yaml_is_refused(capped, tmp_path, text, line):
    (tmp_path / "a.yaml").write_text(text)
    refusal = capped("--shape-file", "a.yaml").stderr
    assert f"a.yaml:{line}: malformed YAML: there is a stray comma" in refusal


def test_names_cannot_steer_the_terminal(capped, write_cases):
    named = {"name": "a\x1b[2J\nb", "tags": ["\x07"], "inputs": X, "\x1b": 1}
    run = capped(write_cases("ai.onnx.Abs", named, {"inputs": {"\x1b": 1}}), "--tags")
    assert run.stdout.count("\n") == 1
    assert (run.stdout + run.stderr).replace("\n", "").isprintable()
