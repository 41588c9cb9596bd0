"""How long `opgauge report` takes on 10,000 cases, made by repeating those of a result file."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file written by opgauge bench --json")
    parser.add_argument("--opgauge", type=Path, default=Path(sys.executable).parent / "opgauge")
    options = parser.parse_args()

    results = json.loads(options.results.read_text())
    results["cases"] = [
        {**case, "name": f"{case['name']}-{i}", "full_name": f"{case['full_name']}-{i}"}
        for i, case in zip(range(CASES), itertools.cycle(results["cases"]))
    ]
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / "large.json"
        large.write_text(json.dumps(results))
        print(f"{CASES} cases, {large.stat().st_size / 1e6:.0f} MB")
        for form in ("text", "markdown", "csv", "junit", "html"):
            start = time.perf_counter()
            command = [options.opgauge, "report", large, "--format", form]
            size = len(subprocess.check_output(command))
            print(f"{form:<9} {time.perf_counter() - start:.2f} s  {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
