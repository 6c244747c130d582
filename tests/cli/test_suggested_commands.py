"""Every collect command that roclake suggests can be planned for the run's own GPU."""

import html
import re
import shlex

import pytest

import roclake

SPARSE_RECORDINGS = {
    "gfx90a": "more-recordings/v1-laplacian",
    "gfx942": "more-recordings/v1-hiptrace-kittens",
    "gfx950": "recordings/csv-gfx950-gemm",
    "gfx1035": "recordings/csv-gfx1035-systrace",
    "gfx1100": "more-recordings/csv-gfx1100-saturated",
    "gfx1151": "more-recordings/workload-gfx1151-vcopy",
    "gfx1201": "recordings/json-gfx1201-assembled",
}


@pytest.mark.parametrize(("arch", "recording"), SPARSE_RECORDINGS.items())
def test_each_suggestion_is_accepted_without_a_warning(cli, shared, tmp_path, arch, recording):
    texts = [cli("analyze", shared / recording).out, cli("findings").out, cli("kernel").out]
    texts.append(cli("metrics", "--run", roclake.list_runs()["run_id"].item()).out)
    page = roclake.write_report(tmp_path / "report.html").read_text("utf-8")
    texts += map(html.unescape, re.findall(r"<code>(roclake .*?)</code>", page))
    joined = re.sub(r"\\\n\s*", "", "\n".join(texts))
    suggested = set(re.findall(r"roclake collect ((?:-m|--set) [^`\n]*?) -- ", joined))
    assert suggested
    for options in suggested:
        done = cli("plan", *shlex.split(options), "--arch", arch)
        assert (done.status, "warning" in done.err) == (0, False), (options, done.err)


def test_the_reports_advice_undoes_only(cli, sample, tmp_path):
    roclake.analyze_runs(sample, metrics="L2CacheHit", only=True)
    page = roclake.write_report(tmp_path / "report.html").read_text("utf-8")
    (command,) = set(re.findall(r"with --only\. Run <code>roclake (.*?)</code>", page))
    assert cli(*shlex.split(command)).status == 0
    assert "OccupancyPercent" in roclake.read_table("kernel_metrics")["metric"]
