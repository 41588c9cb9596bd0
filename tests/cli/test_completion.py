"""Tab completion, in real shells."""

import os
import shutil
import subprocess

import pexpect
import pytest

# What is typed, and what the line is after one Tab.
LINES = [
    ("opgauge be", "opgauge bench"),
    ("opgauge import o", "opgauge import onnx"),
    ("opgauge bench --all-v", "opgauge bench --all-variants"),
    ("opgauge bench --mode op", "opgauge bench --mode operator"),
    ("opgauge bench --mode=op", "opgauge bench --mode=operator"),
    ("opgauge bench --engine onnxr", "opgauge bench --engine onnxruntime"),
    ("opgauge bench --engine ker", "opgauge bench --engine kernel.c"),
    ("opgauge bench --engine=ker", "opgauge bench --engine=kernel.c"),
    ("opgauge bench --baseline numpy,tor", "opgauge bench --baseline numpy,torch"),
    ("opgauge bench --dtypes bf", "opgauge bench --dtypes bfloat16"),
    ("opgauge bench --no-guards ca", "opgauge bench --no-guards cases.json"),
    ("opgauge bench --threads ca", "opgauge bench --threads ca"),
    ("opgauge init --op Softsi", "opgauge init --op Softsign"),
    ("opgauge init --op ai.onnx.Sigm", "opgauge init --op ai.onnx.Sigmoid"),
    ("opgauge init --lang py", "opgauge init --lang python"),
    ("opgauge schema r", "opgauge schema results"),
]


@pytest.fixture
def place(binary, tmp_path):
    for name in ("kernel.c", "cases.json"):
        (tmp_path / name).touch()
    path = f"{binary.parent}{os.pathsep}{os.environ['PATH']}"
    return {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}}


def require(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source <(opgauge completion bash)"),
        ("zsh -f", "compinit -uD; source <(opgauge completion zsh)"),
        ("zsh -f", "opgauge completion zsh > _opgauge; fpath+=(~); compinit -uD"),
    ],
)
def test_tab_in_a_terminal(place, shell, setup):
    require(shell.split()[0])
    with pexpect.spawn(shell, encoding="utf-8", dimensions=(24, 200), **place) as terminal:
        terminal.delaybeforesend = None
        terminal.sendline("bindkey -e; autoload compinit" if "zsh" in shell else "")
        terminal.sendline(f"{setup}; echo 'ready'.")
        terminal.expect_exact("ready.")
        for typed, completed in LINES:
            # Ctrl-A and Ctrl-E go to the ends of the line, to make it print itself.
            terminal.send(f"{typed}\t\x01echo 'line'. \x05 'end'.\n")
            terminal.expect(r"line\. (.*) end\.")
            assert terminal.match[1] == completed


def test_fish(place):
    require("fish")
    asks = [f"complete --do-complete '{typed}'; echo ." for typed, _ in LINES]
    script = "; ".join(["opgauge completion fish | source", *asks])
    done = subprocess.run(
        ["fish", "--no-config", "-c", script], capture_output=True, text=True, check=True, **place
    )
    assert done.stderr == ""
    for (typed, completed), answer in zip(LINES, ("\n" + done.stdout).split("\n.")):
        words = [line.split("\t")[0] for line in answer.strip().splitlines()]
        assert words == ([] if typed == completed else [completed.split()[-1]]), typed
