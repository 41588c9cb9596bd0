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
