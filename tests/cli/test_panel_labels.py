"""`roclake metrics` finds a metric by its label in rocprof-compute."""

import pytest


@pytest.mark.parametrize(
    ("text", "arch", "metrics"),
    [
        ("Insufficient SIMD VGPRs", "gfx942", {"LaunchStallVGPRsPercent"}),
        ("data-processor address stall", "MI300X", {"AddressReturnStallPercent"}),
        ("Insufficient CU", "gfx90a", {"LaunchStallLDSPercent", "LaunchStallBarriersPercent"}),
        ("Wait for Barrier", "gfx1151", {"WaveBarrierWaitPercent"}),
        ("Wait for Barrier", "gfx942", set()),
        ("17.1", "gfx1151", {"GPU_UTIL", "CommandProcessorBusyPercent", "AnyL2BusyPercent"}),
        ("L2 writeback rate", "gfx950", {"L2Writebacks", "L2Requests"}),
    ],
)
def test_a_label_finds_its_metrics(cli, text, arch, metrics):
    rows = cli("metrics", text, "--arch", arch, "--format", "json").rows
    assert {row["metric"] for row in rows} == metrics


def test_the_label_is_shown_even_where_a_name_has_the_same_word(cli):
    out = cli("metrics", "Coalescing").out
    assert "16.1 vL1D Speed-of-Light\n  Coalescing = AddressMergingPercent\n" in out
    assert "\nCoalescingPercent " in out


def test_a_label_may_stand_for_a_fact_of_the_dispatch(cli):
    assert "  AGPRs = accum_vgprs\n" in cli("metrics", "AGPRs").out
