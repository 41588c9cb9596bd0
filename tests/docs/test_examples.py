"""Every example in the README and the manual runs, unless a comment says why it cannot."""

import os
import shutil
from pathlib import Path

import pytest
from docs.markdown_examples import read_examples
from docs.reader import ExampleFailed, Reader

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, prefix, folder):
    torch_python = os.environ.get("OPGAUGE_TORCH_PYTHON")
    with Reader(prefix, folder, torch_python) as reader:
        for example in read_examples(page.read_text()):
            if example.mark == "torch" and not torch_python:
                pytest.skip(f"from line {example.line} on, it needs OPGAUGE_TORCH_PYTHON")
            try:
                reader.follow(example)
            except ExampleFailed as failure:
                message = f"{page}:{example.line}:\n{example.code}\n{failure}"
                raise pytest.fail.Exception(message, pytrace=False) from None
        if reader.unused_files:
            pytest.fail(f"{page}: no example uses {', '.join(reader.unused_files)}", pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, prefix, tmp_path):
    for name in ("cases", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    follow(page, prefix, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("    opgauge test --no-such-flag\n    true\n", "--no-such-flag"),
        ("```python\nx = 1\n```\n```python\nassert x == 2\n```\n", "page.md:4"),
        ('```json\n{"op": "ai.onnx.Abs", "cases": [{"name": "a"}]}\n```\n', "invalid"),
        ("```toml\nkey = 1\n```\n", "nothing runs this block"),
        ("<!-- example: file a.toml -->\n```toml\nkey = 1\n```\n", "no example uses a.toml"),
        ("<!-- example: table -->\n| a |\n|---|\n| `opgauge lsit` |\n", "unknown command"),
        ("<!-- example: sh false -->\n", "exit status 1"),
    ],
)
def test_a_rotten_example_fails(text, message, prefix, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(pytest.fail.Exception, match=message):
        follow(tmp_path / "page.md", prefix, tmp_path)


@pytest.mark.parametrize(
    "text", ["<!-- example: skip -->\n```sh\nfalse\n```\n", "<!-- example: file a -->\n\nProse.\n"]
)
def test_a_comment_needs_its_detail_and_its_block(text):
    with pytest.raises(ValueError, match="line 1"):
        read_examples(text)
