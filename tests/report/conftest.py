import copy
import json
from pathlib import Path

import pytest


@pytest.fixture
def results():
    return json.loads((Path(__file__).parent / "results.json").read_text())


@pytest.fixture
def save(tmp_path):
    def write(document, name="run.json"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
        return path

    return write


@pytest.fixture
def report(opgauge):
    def make(form, *files):
        run = opgauge("report", *files, "--format", form)
        assert (run.code, run.stderr) == (0, "")
        return run.stdout

    return make


@pytest.fixture
def hostile(results):
    """Words that some format would act on, in every string that a report shows."""
    words = (
        "=1+1 </script><script>document.title='run'</script><img src=x> \"a\", b|c *d* `e` ]]>&lt;"
    )
    results["engine"]["name"] = results["machine"]["cpu"] = results["machine"]["hostname"] = words
    results["warnings"] = [words]
    results["baselines"][2]["unavailable"] = words
    results["cases"][0]["baselines"][1].update(engine=words, reason=words)
    results["cases"][0]["metrics"][0]["name"] = words
    results["cases"][0].update(name=words, op=words, full_name=words, fastest_baseline=words)
    results["cases"][1].update(reason=words, replay=words)
    results["cases"][2]["native_baseline_skip_reason"] = words
    results["cases"][3]["name"] = "bell\a\x1b[2J\r\nline"
    return words


@pytest.fixture
def series(results, save):
    """Four runs. In the second all is slower, and in the third the first case's engine alone."""

    def scale(outcome, key, factor):
        value = outcome.get(key)
        if value:
            outcome[key] = (
                [one * factor for one in value] if isinstance(value, list) else value * factor
            )

    files = []
    for number, (machine, engine) in enumerate([(1, 1), (1.5, 1), (1, 2), (1, 1)], 1):
        run = copy.deepcopy(results) | {"label": f"v{number}", "started": f"2030-01-0{number}"}
        case = run["cases"][0]
        for outcome in (case, *case["baselines"]):
            scale(outcome, "latency_ms", machine * (engine if outcome is case else 1))
            scale(outcome, "speedup", 1 / engine)
            scale(outcome, "speedup_interval", 1 / engine)
        scale(case, "latency_interval_ms", machine * engine)
        if number == 4:
            run["cases"].pop()
        files.append(save(run, f"run{number}.json"))
    return files
