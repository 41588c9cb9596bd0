"""With OPGAUGE_EXPECTED_SKIPS set to a file, a test that skips fails unless the file names it."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

import pytest


def fail_if_unexpected(report):
    listing = os.environ.get("OPGAUGE_EXPECTED_SKIPS")
    if not listing or not report.skipped or hasattr(report, "wasxfail"):
        return report
    patterns = [line for line in Path(listing).read_text().splitlines() if line[:1] != "#"]
    skip = f"{report.nodeid}: {report.longrepr[-1].removeprefix('Skipped: ')}"
    if not any(fnmatchcase(skip, pattern) for pattern in patterns):
        report.outcome = "failed"
        report.longrepr = f"{listing} does not expect this skip: {skip}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_unexpected((yield))
