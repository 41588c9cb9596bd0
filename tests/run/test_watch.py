"""--watch."""

import contextlib
import os
import signal
import subprocess

from waiting import wait_until


class Watcher:
    def __init__(self, log):
        self.log = log
        self.seen = 0

    def next_run(self):
        def runs():
            return self.log.read_text().split("Ctrl-C ends this.\n")[:-1]

        wait_until(lambda: len(runs()) > self.seen)
        self.seen += 1
        return runs()[self.seen - 1]


@contextlib.contextmanager
def watching(opgauge, *words, **variables):
    log = opgauge.folder / "watch.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [opgauge.binary, *words, "--watch"],
            cwd=opgauge.folder,
            env=opgauge.environment | variables,
            stdout=output,
            stderr=output,
        )
    try:
        yield Watcher(log)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()


def save(file, text):
    """As most editors do."""
    draft = file.with_name(".draft")
    draft.write_text(text)
    draft.replace(file)


def test_a_source_its_header_and_its_cases(opgauge, abs_cases, tunable):
    header, compiler = opgauge.folder / "fault.h", opgauge.folder / "counting-cc"
    header.write_text("#define FAULT 3\n")
    tunable.write_text('#include "fault.h"\n' + tunable.read_text())
    compiler.write_text('#!/bin/sh\necho >> compiled\nexec cc "$@"\n')
    compiler.chmod(0o755)
    (opgauge.folder / "suite").mkdir()
    os.rename(opgauge.folder / abs_cases(), opgauge.folder / "suite/first.json")
    words = ("test", "suite", "--engine", "tunable.c", "--json", "suite/.results/out.json")
    with watching(opgauge, *words, CC=str(compiler)) as watcher:
        assert "no such fault" in watcher.next_run()
        save(header, "#define FAULT 0\n")
        assert "fault.h has changed" in (said := watcher.next_run())
        assert "1 case: 1 passed" in said

        (opgauge.folder / "compiled").unlink()
        save(header, "#define FAULT 2\n")
        assert "1 crashed" in watcher.next_run()
        assert (opgauge.folder / "compiled").read_text() == "\n"

        os.rename(opgauge.folder / abs_cases({"name": "new"}), opgauge.folder / "suite/more.json")
        assert "2 cases" in watcher.next_run()


def test_a_python_module_that_changes_within_a_second(opgauge, abs_cases, python_engine):
    helper = opgauge.folder / "helper.py"
    helper.write_text("SIGN = +1\n")
    engine = python_engine("import helper\nengine.kernel('Abs')(lambda x: helper.SIGN * np.abs(x))")
    with watching(
        opgauge, "bench", abs_cases(), "--engine", engine, "--baseline", "numpy"
    ) as watcher:
        assert "Speed-up" in (said := watcher.next_run()) or "inconclusive" in said
        for sign, outcome in [("-", "1 wrong"), ("+", "1 case: 1 passed"), ("-", "1 wrong")]:
            save(helper, f"SIGN = {sign}1\n")
            assert outcome in watcher.next_run()
