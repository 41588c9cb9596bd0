"""Each format, read back by an independent parser."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

FORMATS = ["text", "markdown", "csv", "junit", "html"]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def markdown_page(text):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark")
    html = parser.enable(["table", "strikethrough"]).render(text)
    return ElementTree.fromstring(f"<page>{html}</page>")


def test_csv_keeps_the_figures(report, save, results):
    rows = csv_rows(report("csv", save(results)))
    assert [row["status"] for row in rows] == ["passed", "wrong", "passed", "declined"]
    assert [rows[0][key] for key in ("latency_ms", "speedup", "speedup_high", "inputs")] == [
        *("0.08", "16", "16.32", "int32[65536]")
    ]
    assert (rows[1]["reason"], rows[1]["speedup"]) == (results["cases"][1]["reason"], "")


def test_junit_counts_failures_and_skips(report, save, results):
    root = ElementTree.fromstring(report("junit", save(results)))
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    assert results["cases"][1]["replay"] in root.find(".//testcase[@name='rows']/failure").text
    assert "no float16" in root.find(".//testcase[@name='half']/skipped").get("message")


def test_runs_with_the_same_names_stay_apart(report, save, results):
    first = save(results, "a/run.json").relative_to(save(results).parent)
    results["machine"]["cpu"] = "Other CPU"
    files = [first, save(results, "b/run.json").relative_to(save(results).parent)]
    rows = csv_rows(report("csv", *files))
    assert [(row["run"], row["machine"]) for row in rows] == (
        [("a/run.json", "Test CPU")] * 4 + [("b/run.json", "Other CPU")] * 4
    )
    suites = ElementTree.fromstring(report("junit", *files))
    assert len({suite.get("name") for suite in suites}) == 4
    assert len(markdown_page(report("markdown", *files)).findall("table")) == 3
    overview = report("text", *files).splitlines()[-1]
    assert overview.split() == ["b/run.json", "tuned", "Other", "CPU", "2", "1", "2.00x"]


def test_hostile_words_stay_text(report, save, results, hostile):
    file = save(results)
    for form in FORMATS:
        assert not set(report(form, file)) & set("\a\x1b\r"), form

    rows = csv_rows(report("csv", file))
    assert rows[0]["name"] == rows[1]["reason"] == "'" + hostile
    assert not any(cell.startswith("=") for row in rows for cell in row.values())

    root = ElementTree.fromstring(report("junit", file))
    assert root.find(".//testcase").get("name") == root.find(".//failure").get("message") == hostile

    page = markdown_page(report("markdown", file))
    assert not [node for node in page.iter() if node.tag in ("script", "img", "em", "a")]
    table = [[cell.text for cell in row] for row in page.find("table/tbody")]
    assert (table[0][0], table[0][3], table[1][-1]) == (hostile,) * 3
    assert page.find("pre/code").text == hostile + "\n"


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("cases", [[], [{"name": "bare", "op": "Op", "status": "passed"}]])
def test_a_file_needs_few_keys_and_may_have_more(report, save, form, cases):
    text = report(form, save({"schema": 1, "from_the_future": {}, "cases": cases}))
    assert ("bare" in text) == bool(cases)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ('{"schema": 1,\n "cases": [', "not valid JSON: parse error at line 2, column 12"),
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "the document must be an object"),
        ('{"op": "ai.onnx.Abs", "cases": []}', "not a result file"),
        ('{"schema": 2, "cases": []}', "schema 2 needs a newer opgauge"),
        ('{"schema": 1, "cases": [{"status": "passed"}]}', "cases[0].name is missing"),
        ('{"schema": 1, "cases": [{"status": "pased"}]}', "did you mean 'passed'?"),
        (
            '{"schema": 1, "cases": [{"status": "passed", "samples_ms": [1, "2"]}]}',
            'cases[0].samples_ms[1] must be a number, not "2"',
        ),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_and_replaces_no_report(opgauge, tmp_path, contents, message):
    (tmp_path / "bad.json").write_text(contents)
    (tmp_path / "report.html").write_text("earlier")
    run = opgauge("report", "bad.json", "-o", "report.html")
    assert run.code == 1
    assert "bad.json: " in run.stderr
    assert message in run.stderr
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_a_byte_order_mark_is_passed_over(report, save, results, tmp_path):
    plain = report("text", save(results))
    (tmp_path / "run.json").write_text(json.dumps(results), encoding="utf-8-sig")
    assert report("text", "run.json") == plain


def test_the_extension_chooses_the_format(opgauge, report, save, results, tmp_path):
    for name, form in {"r.md": "markdown", "r.CSV": "csv", "r.xml": "junit", "r": "text"}.items():
        assert opgauge("report", save(results), "-o", name).code == 0
        assert (tmp_path / name).read_text() == report(form, "run.json")


def test_a_report_never_replaces_its_own_input(opgauge, save, results):
    file = save(results)
    assert opgauge("report", file, "-o", "./run.json").code == 1
    assert opgauge("compare", file, file, "--json", "run.json").code == 1
    assert json.loads(file.read_text()) == results
