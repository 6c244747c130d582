"""The table and the Markdown."""

import html
import re

from markdown_it import MarkdownIt

from support.comparisons import store, timed

AWKWARD = ['a<b>|`c`, "d" @name [e](f)', "``x\\|y", "long<" + "T, " * 1700 + ">", "\x1b[2J\nz"]


def test_the_table_fits_and_leads_with_what_matters(cli):
    for run, factor in (("base", 1), ("new", 2)):
        quiet = [each for n in range(20) for each in timed(10, kernel=f"quiet{n}")]
        awkward = [each for name in AWKWARD for each in timed(10**5 * factor, kernel=name)]
        store(run, quiet + awkward + timed(10**6 * factor, kernel="costly"))
    out = cli("compare", "base", "new", "--fail-on", "duration>5%").out
    assert max(map(len, out.splitlines())) <= 80 and "\x1b" not in out
    assert out.index("costly") < out.index("long<") < out.index("quiet")
    assert "and 15 more kernels" in out and "FAILED duration>5% for 5 kernels" in out


def test_names_stay_text_in_markdown(cli):
    for run in ("base", "new"):
        store(run, [each for name in (*AWKWARD, f"@{run}|") for each in timed(10, kernel=name)])
    out = cli("compare", "base", "new", "--format", "markdown").out
    page = MarkdownIt("commonmark").enable("table").render(out)
    spans = [html.unescape(each) for each in re.findall("<code>(.*?)</code>", page)]
    assert {AWKWARD[0], "@new|", "@base|"} <= set(spans) and len(out) < 2000
    assert not re.search("@|<a |<b>", re.sub("<code>.*?</code>", "", page))
    assert page.count("<code>duration</code>") == page.count(">none<") == 4


def test_runs_without_kernels(cli):
    store("base", timed(10))
    store("new", [])
    assert "0 added, 1 removed" in cli("compare", "base", "new").out
    assert cli("compare", "new", "new", "--format", "markdown").status == 0
    assert cli("compare", "new", "new", "--fail-on", "L2CacheHit<-1%").status == 1


def test_a_long_metric_name_is_whole_and_the_table_still_fits(cli):
    store("base", timed(1000, 1100))
    store("new", timed(10**6, 3 * 10**6))
    name = "AMetricWhoseNameLeavesNoRoomForItsValues"
    out = cli("compare", "base", "new", "-m", f"{name}=duration_ns*1e4", "--fail-on", "calls>0").out
    assert name in out and "1.050e+07" in out and max(map(len, out.splitlines())) <= 80
