import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_includes_point_down_the_layers_of_the_architecture_page():
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.search(r"```text\n(cli\n.*?)```", page, re.DOTALL)[1].splitlines()
    depth = {folder: row for row, line in enumerate(rows) for folder in line.split()}
    assert set(depth) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    upward = [
        f"{source.relative_to(ROOT)} includes {other}"
        for folder in depth
        for source in (ROOT / "src" / folder).rglob("*")
        if source.suffix in (".cpp", ".hpp", ".cu")
        for other in re.findall(r'#include "(\w+)/', source.read_text())
        if other in depth and other != folder and depth[other] <= depth[folder]
    ]
    assert upward == []
