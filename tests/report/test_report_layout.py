"""The HTML report's order of sections, its colours, and its use on a phone or with a keyboard."""

import re

import pytest

import roclake
from support.lake_rows import power, replace_rows
from support.synthetic import Gpu, Launch, Process, write_json


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_a_phone_needs_no_sideways_scrolling_and_a_swipe_scrolls(show, sample):
    page = show(sample, width=390)
    assert page.run("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    assert max(page.each("section, .chart svg, .card", "e.getBoundingClientRect().right")) <= 390
    for chart in ("#roofline .nsewdrag", "#channels .nsewdrag"):
        page.run(f"document.querySelector({chart!r}).scrollIntoView({{block: 'center'}})")
        page.wait_for_frames()
        box, before = page.each(chart, "e.getBoundingClientRect().toJSON()")[0], page.run("scrollY")
        page.swipe_up(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, 200)
        assert page.run("scrollY") > before + 100


def test_charts_follow_the_theme_and_every_control_is_reached_by_tab(show, sample):
    page = show(sample, theme="dark")

    def shades():
        paper = page.each("section, .chart svg:first-child", "getComputedStyle(e).backgroundColor")
        ink = page.each("h2", "getComputedStyle(e).color") + page.each(
            ".xtick text", "e.style.fill"
        )
        return sorted(map(brightness, paper)), sorted(map(brightness, ink))

    paper, ink = shades()
    assert paper[-1] < 60 and ink[0] > 180
    page.emulate(theme="light")
    page.wait_for_frames()
    paper, ink = shades()
    assert paper[0] > 200 and ink[-1] < 80

    controls = "nav a, #filter, #kernels th button, #roofline :checked"
    outline = "getComputedStyle(e).outlineStyle"
    page.run(f"addEventListener('focusin', ({{target: e}}) => e.outline = {outline})")
    for _ in page.each("a, button, summary, input, .scroll"):
        page.press("Tab")
    assert set(page.each(controls, "e.outline")) == {"solid"}


def test_a_gpu_has_one_colour_in_all_charts(show, tmp_path, lake):
    launches = [Launch("k", gpu=gpu, duration=1000 + gpu) for gpu in (0, 1)]
    roclake.import_recordings(write_json(tmp_path / "in", Process(launches, gpus=(Gpu(), Gpu()))))
    # Only the second GPU has a temperature, so it comes first in that chart.
    sensors = [(0, "socket_power", "W"), (1, "socket_power", "W"), (1, "temperature_edge", "°C")]
    readings = [
        power(n * 10**9, 50.0) | {"agent": f"node/gpu{gpu}", "device": gpu, "sensor": s, "unit": u}
        for gpu, s, u in sensors
        for n in (1, 2)
    ]
    replace_rows(lake, "telemetry", readings)
    roclake.analyze_runs(metrics=["FlopRate=600", "IntensityMemory=2"])
    page = show()
    swatch = "[e.textContent, getComputedStyle(e, '::before').backgroundColor]"
    (_, first), (_, second) = sorted(set(map(tuple, page.each(".gpu", swatch))))
    assert first != second
    assert page.each("#telemetry .scatterlayer .js-line", "e.style.stroke") == [
        first,
        second,
        second,
    ]
    assert page.each("#roofline .point", "e.style.fill") == [first, second]
    bars = page.each("#findings .track i", "getComputedStyle(e).backgroundColor")
    assert bars == [second, first]


def test_buffers_are_listed_once_they_are_traced(show, recordings):
    page = show(recordings / "rocpd-mi300x-hipargs")
    assert page.each("#buffers .absent code")[0].startswith("roclake dataflow --run ")
    assert "other run" not in page.each("#summary")[0]
    roclake.trace_runs()
    page = show()
    listed = page.each("#buffers td code")
    stored = roclake.read_table("buffers").sort("bytes", descending=True, nulls_last=True)
    assert sorted(listed) == sorted(map(hex, stored["address"]))
    assert listed[0] == hex(stored["address"][0])


def test_empty_sections_come_last_and_other_runs_are_named(show, tmp_path):
    older = roclake.import_recordings(write_json(tmp_path / "a", Process([Launch("a")])))
    page = show(write_json(tmp_path / "b", Process([Launch("b")])))
    assert f"The lake has 1 other run: {older['run_id'][0]}." in page.each("#summary")[0]
    sections = page.each("section", "e.id")
    assert sections[sections.index("diagnostics") + 1 :] == [
        *("roofline", "peaks", "channels", "buffers", "telemetry")
    ]
    assert page.each("nav a", "e.hash.slice(1)") == sections[1:]


@pytest.mark.parametrize(
    ("recording", "section", "reason"),
    [
        ("att-mi355-gemm", "kernels", "traced instructions, but no kernel trace"),
        ("workload-gfx1151-vcopy", "channels", "only a total over all channels"),
    ],
)
def test_an_empty_section_gives_the_true_reason(shared, tmp_path, recording, section, reason):
    roclake.import_recordings(shared / "more-recordings" / recording)
    page = roclake.write_report(tmp_path / "page.html").read_text()
    assert reason in re.search(f'<section id="{section}">.*?</section>', page)[0]
