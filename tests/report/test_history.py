"""opgauge history."""


def test_the_steps_are_named_in_the_order_of_the_runs(opgauge, series):
    text = opgauge("history", *reversed(series)).stdout
    assert "+100% slower at v3; -50% faster at v4" in text
    assert "from v1 to v4" in text
    assert "from v4 to v1" in opgauge("history", *reversed(series), "--as-given").stdout


def test_markdown(opgauge, series):
    assert opgauge("history", *series, "-o", "trend.md").code == 0
    lines = (opgauge.folder / "trend.md").read_text().splitlines()
    assert "| Case | v1 | v2 | v3 | v4 | First to last | Steps |" in lines
    assert any("+100% slower at v3" in line for line in lines)
    assert any("not in v4" in line for line in lines)


def test_a_label_reaches_the_result_file_and_a_lone_run_is_a_history(opgauge):
    flags = ("--filter", "*codebook*", "--label", "first try", "--json", "one.json")
    assert opgauge("test", *flags).code == 0
    assert "from first try to first try" in opgauge("history", "one.json").stdout


def test_mistakes(opgauge, series):
    assert "is also an input" in opgauge("history", *series, "-o", series[0]).stderr
    assert "text, Markdown or HTML" in opgauge("history", *series, "-o", "trend.csv").stderr
    assert "absent.json" in opgauge("history", *series, "absent.json").stderr


def test_compare_as_markdown_and_on_cases_that_vanish(opgauge, series):
    assert opgauge("compare", *series[1:3], "-o", "change.md").code == 0
    page = (opgauge.folder / "change.md").read_text()
    assert "| Case | Old | New |" in page
    assert "| +100% |" in page
    assert opgauge("compare", *series[2:], "--fail-on-regression", "5").code == 0
    gated = opgauge("compare", *series[2:], "--fail-on-removed", "--format", "markdown")
    assert (gated.code, "| removed |" in gated.stdout) == (1, True)
    assert "lacks 1 case of" in gated.stderr
    assert opgauge("compare", *series[:2], "--fail-on-removed").code == 0
