"""Writes each op's test.json and bench.json: PYTHONPATH=scripts python -m family_cases cases"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from family_cases import elementwise, models, movement, products, reductions
from family_cases.notation import Cases, Json


def with_gaps(edges: list[tuple[str, Json]]) -> Cases:
    """For each op, one of its cases again with gaps in the first input."""
    done = set()
    for op, case in edges:
        name, x = next(iter(case["inputs"].items()), ("", {"shape": []}))
        if op in done or len(x["shape"]) < 2 or min(x["shape"][-2:]) < 2 or "strides" in x:
            continue
        done.add(op)
        firsts = {key: values[:1] for key, values in case.get("sweep", {}).items()}
        for label, step in (("padded-rows", 1), ("far-apart", 2)):
            strides = [step]
            for extent in x["shape"][:0:-1]:
                strides.insert(0, strides[0] * extent + 3)
            if step > 1:
                # The last row lies past element 2^31.
                axis = next(axis for axis, extent in enumerate(x["shape"]) if extent > 1)
                strides[axis] += 2**31 // (x["shape"][axis] - 1)
            inputs = case["inputs"] | {name: x | {"strides": strides}}
            yield (
                op,
                case | {"name": label, "inputs": inputs} | ({"sweep": firsts} if firsts else {}),
            )


def main(folder: Path) -> None:
    edges = [
        case for part in (elementwise, movement, products, reductions) for case in part.cases()
    ]
    edges += list(with_gaps(edges))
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
