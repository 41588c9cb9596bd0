"""Engines on other devices than the host."""

import pytest


def test_a_plugin_brings_its_own_device(opgauge, built, abs_case):
    marker = {"vendors": "acme", "reason": "no framework knows an abacus"}
    cases = abs_case(skip_native=marker, requires={"device": "abacus"})
    run = opgauge("bench", cases, "--engine", built("abacus.so"), "--max-time", 0.05)
    assert (run.code, run.only["verified"]) == (0, True)
    assert run.results["machine"]["vendor"] == "acme"
    assert run.results["machine"]["device"]["architecture"] == "beads9"
    assert run.only["native_baseline_skip_reason"] == marker["reason"]


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_the_timer_waits_for_a_plugins_queue(opgauge, built, abs_case, mode):
    flags = ["--engine", built("abacus.so"), "--baseline", "none", "--max-time", 0.05]
    run = opgauge("bench", abs_case(), *flags, "--mode", mode, env={"ABACUS_WORK_MS": "20"})
    assert run.only["latency_ms"] >= 20


@pytest.mark.parametrize(
    ("setting", "status", "reason"),
    [
        ("ABACUS_ABSENT", "skipped", "no card is fitted"),
        ("ABACUS_JAMS", "error", "a bead is stuck"),
        ("ABACUS_EXTRA_ELEMENTS", "wrong", "past the end"),
    ],
)
def test_a_devices_trouble_is_named(opgauge, built, abs_case, setting, status, reason):
    run = opgauge("test", abs_case(), "--engine", built("abacus.so"), env={setting: "1"})
    assert (run.code, run.only["status"]) == (1, status)
    assert reason in run.only["reason"]


def test_a_plugin_on_its_own_device_can_be_the_reference(opgauge, built, abs_case):
    flags = ["--engine", "reference-cpu", "--reference", built("abacus.so")]
    run = opgauge("test", abs_case(), *flags, "--benchmark-reference", env={"ABACUS_WORK_MS": "50"})
    (attempt,) = run.only["reference_benchmark"]
    assert (run.only["reference"], attempt["status"]) == ("abacus", "verified")
    assert attempt["execute_ms"] >= 50


@pytest.mark.usefixtures("opencl")
def test_an_opencl_plugin_is_verified_and_timed(opgauge, built, abs_case):
    flags = ["--engine", built("opencl_abs.so"), "--baseline", "none", "--max-time", 0.05]
    run = opgauge("bench", abs_case(), *flags)
    assert (run.code, run.only["verified"]) == (0, True)
    assert run.results["machine"]["device"]["kind"] == "opencl"
    assert run.only["latency_ms"] > 0


def test_opencl_events_enclose_queued_work(opgauge, built, abs_case, gpu):
    flags = ["--engine", built("opencl_abs.so"), "--baseline", "none", "--max-time", 0.05]
    run = opgauge("bench", abs_case(), *flags, "--verification-mode", "cpu", env=gpu(kernel_ms=20))
    assert run.only["latency_ms"] >= 20


@pytest.mark.usefixtures("no_devices")
def test_without_devices_the_gpu_reference_is_skipped_with_advice(opgauge, abs_case):
    run = opgauge("test", abs_case(), "--engine", "reference-gpu")
    assert (run.code, run.only["status"]) == (1, "skipped")
    assert "no cuda device" in run.only["reason"]
    assert "no opencl device" in run.only["reason"]
    assert "install" in run.only["reason"]


@pytest.mark.usefixtures("opencl")
def test_an_unknown_opencl_device_lists_the_known(opgauge, abs_case):
    wanted = {"OPGAUGE_OPENCL_DEVICE": "difference engine"}
    run = opgauge("test", abs_case(), "--engine", "reference-gpu", env=wanted)
    assert "'difference engine', which is in none of the names: " in run.only["reason"]
