"""A kernel, opened in the HTML report."""

import base64
import json
import re
import zlib

import pytest

import roclake
from roclake.report.html import kernel_views
from support.synthetic import Launch, Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")


def open_kernel(page, number=1):
    page.run(f"document.querySelectorAll('#kernels summary')[{number - 1}].focus()")
    page.press("Enter")
    page.run("embeddedViews.then(() => null)")
    page.wait_for_frames()


def search(page, text):
    box = "document.querySelector('.metrics input')"
    page.run(f"{box}.value = {text!r}; {box}.dispatchEvent(new Event('input'))")
    return page.each(".metrics li", "e.innerText")


def test_a_real_kernel_has_the_terminals_panels_and_fits_a_phone(show, cli, shared):
    page = show(shared / "more-recordings/workload-mi300x-bmm-padded", width=390)
    open_kernel(page)
    titles = [line for line in cli("kernel").out.splitlines() if line in page.each(".view h3")]
    assert titles[:4] == ["Verdict", "Launch", "Time of a launch", "Occupancy"]
    assert page.each(".view .strong")[0] == "LDS unaligned accesses"
    assert page.run("document.documentElement.scrollWidth") == 390
    assert max(page.each(".view .card", "e.getBoundingClientRect().right")) <= 390
    edges = page.each(".view .levels tr", "[...e.cells].map(c => c.getBoundingClientRect().right)")
    assert edges[0] == edges[1]  # The headings stand above their own columns.
    assert max(page.each(".view td.label", "e.parentNode.offsetHeight")) < 150
    found = next(each for each in search(page, "ldsbytes") if each.startswith("LDSBytes\n"))
    for part in ("256 MiB", "unit: B", "basis: exact", "128 * LDSAccessCycles"):
        assert part in found
    assert page.trouble() == []


def test_raw_counters_are_shown_and_what_is_left_out_is_said(show, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_views, "_MAX_KERNELS", 1)
    launches = [
        Launch("long", {"SQ_INSTS_SALU": 4321}, 8000),
        Launch("short", {"SQ_INSTS_SALU": 5}),
    ]
    write_json(tmp_path / "in", Process(launches))
    page = show(tmp_path / "in")
    open_kernel(page)
    assert any("SQ_INSTS_SALU" in row and "4,321" in row for row in page.each(".view tr"))
    assert "TCC_HIT" in search(page, "L2CacheHit")[0].partition("no value")[2]
    open_kernel(page, 2)
    assert page.each(".view .absent code")[0].startswith("roclake kernel 2 --run ")


def test_no_limit_of_occupancy_is_named_unless_all_were_computed(sample, tmp_path):
    # The second kernel's LDS allows 25 %, and its vector registers 37.5 %.
    metrics = ["TheoreticalOccupancy", "OccupancyPercent", "OccupancyAllowedByVGPRs"]
    roclake.analyze_runs(sample, metrics=metrics, only=True)
    roclake.write_report(tmp_path / "report.html")
    embedded = re.search(r'id="views"[^>]*>([^<]*)', (tmp_path / "report.html").read_text())[1]
    view = json.loads(zlib.decompress(base64.b64decode(embedded)))["views"][1]
    (blocks,) = (blocks for topic, _, blocks in view["panels"] if topic == "occupancy")
    assert blocks[0]["rows"][0]["cells"][0][0] == "25.0%"
    assert "vector registers" not in str(blocks[0])
