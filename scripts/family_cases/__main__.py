"""Writes each op's test.json and bench.json: PYTHONPATH=scripts python -m family_cases cases"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from family_cases import elementwise, models, movement, products, reductions
from family_cases.notation import Json


def main(folder: Path) -> None:
    edges = [
        case for part in (elementwise, movement, products, reductions) for case in part.cases()
    ]
    files: dict[Path, list[Json]] = {}
    for name, preset, cases in (("test", "edge", edges), ("bench", "model", models.cases())):
        for op, case in cases:
            file = folder / (op if "." in op else f"ai.onnx.{op}") / f"{name}.json"
            is_primary = name == "bench" and file not in files
            marks = {"preset": preset} | ({"bench": {"primary": True}} if is_primary else {})
            files.setdefault(file, []).append(case | marks)
    for file, members in files.items():
        lines = ",\n".join(f"  {json.dumps(case)}" for case in members)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'{{"provenance": "scripts/family_cases", "cases": [\n{lines}\n]}}\n')


main(Path(sys.argv[1]))
