"""The HTML report in a real browser."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("needs a browser: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1400,1000"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


class Page:
    def __init__(self, browser):
        self.browser = browser

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.browser.execute_script(script, selector)

    def click(self, tag, text):
        self.browser.find_element("xpath", f"//{tag}[text()='{text}']").click()

    def search(self, words):
        self.browser.find_element("id", "search").send_keys(words)

    @property
    def names(self):
        return [name[:6] for name in self.texts("#cases td.name")]


@pytest.fixture
def open_page(browser, report, tmp_path):
    def show(*files):
        (tmp_path / "page.html").write_text(report("html", *files))
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser)

    yield show
    # A script's error, a malformed path or an attempt to fetch anything would be logged.
    assert browser.get_log("browser") == []


def test_every_part_is_drawn(open_page, save, results):
    page = open_page(save(results))
    assert page.texts(".tile b") == ["2 of 4", "2.00x", "0.25x", "16.0x"]
    assert {"Unique.ids", "16.0x", "1x"} <= set(page.texts("#speedups text"))
    assert "1 MB" in page.texts("#bandwidth text")
    assert "arithmetic: 100 GFLOP/s" in page.texts("#arithmetic text")
    assert page.texts("#failures .replay") == [results["cases"][1]["replay"]]
    assert page.texts("#support tr") == [
        "Optunednumpyonnxruntime",
        "ai.onnx.Abs1 passed, 1 declined1 passed",
        "ai.onnx.Unique1 passed, 1 wrong1 passed1 declined",
    ]


def test_a_failure_has_its_map_and_worst_elements(open_page, save, results):
    results["cases"][1]["failure"] = {
        "count": 2,
        "max_absolute_error": 0.5,
        "worst": [{"index": [1, 2], "got": "NaN", "expected": "1", "inputs": {"<img>": "-1"}}],
        "map": {
            "rows": 2,
            "columns": 4,
            "cell_rows": 1,
            "cell_columns": 1,
            "cells": ["0000", "0099"],
        },
        "traceback": "<img src=x>",
    }
    page = open_page(save(results))
    box = page.browser.execute_script("return document.querySelector('.map .wrong').getBBox()")
    assert [box[key] for key in ("x", "y", "width", "height")] == [2, 1, 2, 1]
    assert page.texts(".worst tr") == ["AtGotExpected<img>", "[1, 2]NaN1-1"]
    assert page.texts(".worst .caption") == ["Largest error: 0.5 absolute."]
    assert (page.texts(".traceback"), page.texts("img")) == (["<img src=x>"], [])


def test_sorting_filtering_and_picking(open_page, save, results):
    page = open_page(save(results))
    page.click("button", "Speed-up")
    assert page.names == ["a-name", "ids", "rows", "half"]
    page.click("button", "Speed-up")
    assert page.names == ["ids", "a-name", "rows", "half"]
    assert "4.00 ms" in page.texts("#samples text")
    page.click("td", "ids")
    assert {"numpy", "1.28 ms"} <= set(page.texts("#samples text"))
    page.search("UNIQUE")
    assert page.names == ["ids", "rows"]
    page.click("option", "wrong")
    assert (page.names, page.texts("#speedups")) == (["rows"], [])
    page.search(" nothing")
    assert page.names == []


def test_several_runs_share_a_page(open_page, save, results):
    save(results, "laptop.json")
    page = open_page("laptop.json", save({"schema": 1, "cases": []}), "laptop.json")
    assert len(page.names) == 8
    page.click("option", "laptop.json (3)")
    assert len(page.names) == 4


def test_hostile_words_stay_text(open_page, save, results, hostile):
    page = open_page(save(results))
    assert (page.browser.title, page.texts("img")) == ("opgauge report", [])
    assert page.texts("#cases td.name")[0] == page.texts("#failures .replay")[0] == hostile
    assert page.texts("#cases td").count("N/A") == 3


def test_ten_thousand_cases_make_a_small_page(open_page, save, results):
    first = results["cases"][0]
    results["cases"] = [{**first, "name": str(i), "speedup": 1 + i} for i in range(10_000)]
    page = open_page(save(results))
    assert page.browser.execute_script("return document.querySelectorAll('*').length") < 2000
    page.click("button", "Next")
    assert page.names[0] == "100"
    page.search("Unique.9999")
    assert page.names == ["9999"]


def test_a_tuned_case_has_a_panel_for_each_parameter_that_varies(open_page, save, results):
    tried = [
        {"parameters": {"MR": mr, "KC": kc, "SAME": 1}, "status": "passed", "relative_time": time}
        for mr, kc, time in [(16, 128, 1), (4, 128, 2.5), (4, 512, 3)]
    ]
    failed = {"parameters": {"MR": 7, "KC": 1, "SAME": 1}, "status": "wrong", "reason": "no"}
    for case in results["cases"]:
        case["tuning"] = {"space": 4, "tried": [*tried, failed]}
    page = open_page(save(results))
    assert page.texts("#tuning h2") == ["Tuning: MR=16,KC=128,SAME=1"]
    words = [word for word in page.texts("#tuning text") if not word.endswith("x")]
    assert words == ["MR", "4", "16", "KC", "128", "512"]


def test_a_history(opgauge, browser, series, hostile, results, save):
    assert (
        opgauge("history", *series, save(results | {"label": hostile}), "-o", "trend.html").code
        == 0
    )
    browser.get((opgauge.folder / "trend.html").as_uri())
    page = Page(browser)
    assert browser.title == "opgauge history"
    assert any("+100% slower at v3" in caption for caption in page.texts(".card .caption"))
    assert "v2" in page.texts(".card text")
    cards = len(page.texts(".card"))
    page.search("unique")
    assert 0 < len(page.texts(".card")) < cards
    assert browser.get_log("browser") == []
