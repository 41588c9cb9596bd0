"""--help, its examples, and the command reference."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def offered(opgauge, *words):
    """The subcommands or flags that may come next, which are those with a description."""
    lines = opgauge("__complete", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines if "\t" in line]


def commands(opgauge, *words):
    yield words
    for name in offered(opgauge, *words, ""):
        if not name.startswith("-"):
            yield from commands(opgauge, *words, name)


def examples(opgauge, *words):
    _, heading, ending = opgauge(*words, "--help").stdout.rpartition("\nExamples:\n")
    assert heading, f"{words} has no examples"
    lines = [line for line in ending.splitlines() if not line.startswith("  #")]
    assert lines
    return [shlex.split(re.search(r"opgauge (('.*'|[^>)])*)", line)[1]) for line in lines]


def test_every_command_ends_with_examples_that_parse(opgauge):
    for name in ("model.onnx", "problem.py", "solution.py"):
        (opgauge.folder / name).touch()
    assert ("import", "onnx") in commands(opgauge)
    for command in commands(opgauge):
        for words in examples(opgauge, *command):
            assert words[: len(command)] == list(command)
            if "--help" not in words:
                # A stray flag is the last thing to be checked before a command would run.
                assert "unknown flag '--stray'" in opgauge(*words, "--stray").stderr, words


def test_the_examples_of_a_first_day_run(opgauge):
    quick = ["--max-time", "0.01", "--baseline", "none"]
    runs = [words for words in examples(opgauge) if words != ["bench"]]
    runs += examples(opgauge, "test") + examples(opgauge, "bench")[:2] + examples(opgauge, "model")
    for words in runs:
        if {"--watch", "--call"} & {*words}:
            continue  # one never ends, and the other is for a file of the user's
        if "old.c" in words:
            shutil.copy(opgauge.folder / "kernel.c", opgauge.folder / "old.c")
        run = opgauge(*words, *(quick if words[0] == "bench" else []))
        assert run.code == 0, (words, run.stdout, run.stderr)
    assert (opgauge.folder / "report.html").exists()


def test_help_fits_a_terminal_and_shows_no_types_of_the_parser(opgauge):
    for command in commands(opgauge):
        text = opgauge(*command, "--help").stdout
        assert max(map(len, text.splitlines())) <= 100, command
        assert not re.search(r"\b(TEXT|U?INT|FLOAT)\b", text), command


def test_the_reference_has_every_flag_and_no_other(opgauge):
    sections = re.split(r"^## ", (ROOT / "docs/commands.md").read_text(), flags=re.MULTILINE)
    flags_by_section = {}
    for command in commands(opgauge):
        flags = set(offered(opgauge, *command, "--")) - {"--help", "--version"}
        name = f"`{' '.join(command)}`"
        own = [section for section in sections if name in section.partition("\n")[0]]
        rows = [
            row for section in own for row in re.findall(r"^\| `.*?` \|", section, re.MULTILINE)
        ]
        documented = set(re.findall(r"--[\w-]+", " ".join(rows)))
        assert flags - documented == set(), name
        for section in own:
            flags_by_section.setdefault(section, set()).update(flags)
    for section, flags in flags_by_section.items():
        rows = re.findall(r"^\| `.*?` \|", section, re.MULTILINE)
        assert set(re.findall(r"--[\w-]+", " ".join(rows))) - flags == set()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["test", "--engin", "numpy"], "unknown flag '--engin'; did you mean '--engine'?"),
        (["bench", "--baselines=none"], "did you mean '--baseline'?"),
        (["info", "--xyzzyxyzzy"], "--help lists the flags"),
    ],
)
def test_a_misspelt_flag(opgauge, words, message):
    run = opgauge(*words)
    assert run.code == 1
    assert message in run.stderr
