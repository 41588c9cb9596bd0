"""Scores opgauge on the kernels of tests/zoo, beside the usual comparisons on five normal draws."""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ZOO = ROOT / "tests" / "zoo"
MODULES = (
    "known_rows",
    "known_others",
    "own_floats",
    "own_exact",
    "torch_ops",
    "in_c",
    "shape_bugs",
)
OBJECTIONS = ("wrong", "crashed")


@dataclass(frozen=True)
class Kernel:
    name: str
    kind: str
    is_faulty: bool
    case: dict[str, Any]
    on_built_in_cases: bool
    warning: str
    plugin: str


@dataclass(frozen=True)
class Verdict:
    is_right: bool  # a fault is caught, or a correct kernel passes
    reason: str = ""


class Module:
    """One file of the zoo, with the kernels whose names match a pattern."""

    def __init__(self, name: str, python: str, patterns: Sequence[str] = ("*",)) -> None:
        self.name, self.python = name, python
        listed = (Kernel(**entry) for entry in json.loads(self.survey("list")))
        self.kernels = [k for k in listed if any(fnmatch.fnmatch(k.name, p) for p in patterns)]

    def survey(self, *words: str) -> str:
        return run_script(self.python, "survey.py", self.name, *words)

    def judge(self, command: str, seed: int, folder: Path) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {}
        for built_in in (False, True):
            if kernels := [k for k in self.kernels if k.on_built_in_cases == built_in]:
                verdicts |= self._judge_together(kernels, command, seed, folder)
        return verdicts

    def _judge_together(
        self, kernels: list[Kernel], command: str, seed: int, folder: Path
    ) -> dict[str, Verdict]:
        # A twin shares its case, which bears the name of the first kernel that has it.
        owners = {k.name: next(o.name for o in kernels if o.case == k.case) for k in kernels}
        if kernels[0].on_built_in_cases:
            paths = sorted({ROOT / "cases" / k.case["op"] / "test.json" for k in kernels})
        else:
            cases = [{"name": k.name, **k.case} for k in kernels if owners[k.name] == k.name]
            paths = [folder / f"{self.name}.json"]
            paths[0].write_text(json.dumps({"cases": cases}, indent=1))
        words = [command, "test", *map(str, paths), f"--engine={self._engine(kernels, folder)}"]
        words += [f"--python={self.python}", f"--seed={seed}", "--all-variants", "--json=-"]
        done = subprocess.run(words, capture_output=True, text=True)
        if not done.stdout:
            raise RuntimeError(f"{' '.join(words)}: {done.stderr}")
        results = json.loads(done.stdout)["cases"]

        def is_of(kernel: Kernel, result: dict[str, Any]) -> bool:
            case, _, variant = result["name"].rpartition("@")
            return variant == kernel.name and (kernel.on_built_in_cases or case == owners[variant])

        return {k.name: verdict_on(k, [r for r in results if is_of(k, r)]) for k in kernels}

    def _engine(self, kernels: list[Kernel], folder: Path) -> Path:
        if kernels[0].plugin:
            return ZOO / kernels[0].plugin
        path = folder / f"{self.name}_engine.py"
        path.write_text(
            f"import sys\nsys.path.insert(0, {str(ZOO)!r})\nfrom {self.name} import zoo\n"
            f"engine = zoo.engine({[kernel.name for kernel in kernels]!r})\n"
        )
        return path


def run_script(python: str, script: str, *words: str) -> str:
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    return subprocess.check_output([python, ZOO / script, *words], env=environment, text=True)


def verdict_on(kernel: Kernel, results: list[dict[str, Any]]) -> Verdict:
    """An error, or a run in which it was never judged, neither catches a kernel nor clears it."""
    judged = [result for result in results if result["status"] not in ("declined", "skipped")]
    if not judged:
        return Verdict(False, f"not judged: {results[0]['reason'] if results else 'no result'}")
    word = kernel.warning if kernel.is_faulty else "biased"
    objections = [r for r in judged if r["status"] in OBJECTIONS]
    for result in objections or judged:
        if result["status"] != "passed":
            reason = (
                f"{result['status']} on {result['name'].rpartition('@')[0]}: {result['reason']}"
            )
            return Verdict(kernel.is_faulty and bool(objections), reason)
        for warning in result.get("warnings", ()):
            if word and word in warning:
                return Verdict(kernel.is_faulty, f"warning: {warning}")
    return Verdict(not kernel.is_faulty, "passed")


def usual_verdicts(
    modules: list[Module], seeds: list[int], torch_python: str, folder: Path
) -> dict[str, dict[str, list[Verdict]]]:
    files = [str(folder / f"{module.name}.pickle") for module in modules]
    for module, file in zip(modules, files):
        module.survey("draws", json.dumps(seeds), file, *(k.name for k in module.kernels))
    is_faulty = {k.name: k.is_faulty for module in modules for k in module.kernels}
    return {
        method: {
            name: [Verdict(objects == is_faulty[name]) for objects in each]
            for name, each in kernels.items()
        }
        for method, kernels in json.loads(
            run_script(torch_python, "assert_close.py", *files)
        ).items()
    }


def print_table(kernels: list[Kernel], methods: dict[str, dict[str, list[Verdict]]]) -> None:
    print(f"| | Kernels | {' | '.join(methods)} |")
    print("|---" * (len(methods) + 2) + "|")
    for is_faulty, title in (
        (True, "Faults caught on every seed"),
        (False, "Correct kernels accused on any"),
    ):
        group = [kernel for kernel in kernels if kernel.is_faulty == is_faulty]
        rows = {f"**{title}**": group}
        rows |= {
            kind: [k for k in group if k.kind == kind] for kind in sorted({k.kind for k in group})
        }
        for label, members in rows.items():
            counts = [
                sum(all(v.is_right for v in verdicts[k.name]) == is_faulty for k in members)
                for verdicts in methods.values()
            ]
            print(f"| {label} | {len(members)} | {' | '.join(map(str, counts))} |")


def print_mistakes(
    kernels: list[Kernel], verdicts: dict[str, list[Verdict]], seeds: list[int]
) -> None:
    print()
    for kernel in sorted(kernels, key=lambda kernel: not kernel.is_faulty):
        if mistakes := {s: v for s, v in zip(seeds, verdicts[kernel.name]) if not v.is_right}:
            what = "Missed" if kernel.is_faulty else "Accused"
            reason = " ".join(next(iter(mistakes.values())).reason.split())
            print(f"- {what} `{kernel.name}` ({kernel.kind}) on seeds {list(mistakes)}: {reason}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--opgauge", default=str(Path(sys.executable).parent / "opgauge"), help="the command")
    add("--torch-python", default=os.environ.get("OPGAUGE_TORCH_PYTHON", sys.executable))
    add("--seeds", type=int, default=10, help="how many")
    add("--first-seed", type=int, default=0)
    add("--filter", nargs="+", default=["*"], metavar="GLOB", help="the kernels' names")
    add("--modules", nargs="+", default=MODULES, choices=MODULES)
    add("--only-opgauge", action="store_true", help="leave out the usual comparisons")
    add("--keep", type=Path, metavar="DIR", help="keep the case and engine files here")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    seeds = list(range(options.first_seed, options.first_seed + options.seeds))
    pythons = {"torch_ops": options.torch_python}
    modules = [Module(m, pythons.get(m, sys.executable), options.filter) for m in options.modules]
    kernels = [kernel for module in modules for kernel in module.kernels]
    if not kernels:
        sys.exit("no kernel's name matches")
    verdicts: dict[str, list[Verdict]] = {kernel.name: [] for kernel in kernels}
    methods = {"opgauge": verdicts}
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            for module in modules:
                for name, verdict in module.judge(options.opgauge, seed, folder).items():
                    verdicts[name].append(verdict)
        if not options.only_opgauge:
            methods |= usual_verdicts(modules, seeds, options.torch_python, Path(temporary))
    print_table(kernels, methods)
    print_mistakes(kernels, verdicts, seeds)


if __name__ == "__main__":
    main()
