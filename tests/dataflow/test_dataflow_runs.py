"""`dataflow` on runs in a lake: real recordings, and living beside the rest of an analysis."""

import pytest

import roclake
from roclake.api.arguments import existing_runs
from roclake.collect.live.live_run import LiveRun
from roclake.lake.commit.analyses import amend_analysis
from roclake.lake.run_choice import open_runs
from roclake.lake.storage.store import Store
from roclake.lake.tables.registry import TABLES
from roclake.report.display_units import DisplayUnits
from roclake.report.summary import Summary
from support.hip_programs import Program


def table(name, *columns):
    return roclake.read_table(name).select(columns).rows()


def test_an_mi300x_gemm_holds_its_matrices_long_after_the_download(recordings):
    """Three hipMalloc, two uploads, a memset, 150 launches, a download, 1.7 s, three hipFree."""
    roclake.import_recordings(recordings / "rocpd-mi300x-hipargs")
    assert roclake.trace_runs()["accesses", "findings"].row(0) == (7, 3)
    a, b, c = 266_371_072, 532_807_680, 133_300_224
    device = roclake.read_table("buffers").filter(space="device")
    assert device[
        "allocating_call", "address", "bytes", "freeing_call", "reads", "writes"
    ].rows() == [
        (4, 0x7EDA00200000, a, 628, 0, 1),
        (5, 0x7ED9E0200000, b, 627, 0, 1),
        (6, 0x7ED9D8000000, c, 626, 1, 1),
    ]
    assert table("memory_summary", "peak_bytes") == [(a + b + c,)]
    findings = roclake.read_table("findings").filter(limiter="held after its last use")
    assert findings["call"].to_list() == [626, 627, 628]
    calls = roclake.read_table("api_calls")
    idle = calls.filter(call=626)["start_ns"][0] - calls.filter(call=625)["end_ns"][0]
    assert f" {idle / 1e9:.2f} s after" in findings["evidence"][0]


def test_two_gfx1031_reductions_have_no_findings(recordings):
    """Two hipMalloc, two uploads, launches with waits, a download of 4 bytes, two hipFree."""
    roclake.import_recordings(recordings / "rocpd-gfx1031-copies")
    assert roclake.trace_runs()["findings"].to_list() == [0, 0]
    assert table("memory_summary", "peak_bytes") == [(8 * 2**20,), (16 * 2**20,)]
    run = {"runs": "rocpd-gfx1031-copies-14234"}
    device = roclake.read_table("buffers", **run).filter(space="device")
    assert device["address", "known_from", "allocating_call", "freeing_call"].rows() == [
        (0x75C4FD200000, "record", 258, 704),
        (0x75C4FCC00000, "record", 260, 691),
    ]
    accesses = roclake.read_table("accesses", **run).join(device["buffer",], on="buffer")
    assert accesses.sort("call")["call", "buffer", "access", "offset", "bytes"].rows() == [
        (262, 0, "WRITE", 0, 4 * 2**20),
        (282, 1, "WRITE", 0, 4 * 2**20),
        (674, 0, "READ", 0, 4),
    ]


def test_the_rest_of_the_analysis_is_carried_over(sample):
    roclake.analyze_runs(sample, metrics="Twice=2*SQ_WAVES", only=True)
    names = [name for name, each in TABLES.items() if each.stage != "raw" and name != "analyses"]
    before = {name: roclake.read_table(name).drop("analysis_id") for name in names}
    for _ in range(2):
        traced = roclake.trace_runs().row(0, named=True)
    assert table("analyses", "analysis_id", "dataflow", "metrics") == [
        (traced["analysis_id"], True, ["Twice=2*SQ_WAVES"])
    ]
    added = {name: traced[name] for name in ("accesses", "buffers", "findings")}
    for name, old in before.items():
        new = roclake.read_table(name).drop("analysis_id")
        if name == "diagnostics":
            assert new.is_unique().all()
            new = new.join(old, on="code", how="semi", maintain_order="left")
        assert new.head(old.height).equals(old), name
        assert name == "memory_summary" or new.height == old.height + added.get(name, 0), name
    assert traced["accesses"] and before["dispatch_metrics"].height


@pytest.fixture
def faulty(lake):
    p = Program()
    for _ in range(3):
        x, a, b = p.malloc(), p.stream(), p.stream()
        p.fill(x, a)
        p.fill(x, b)
    p.call("hip<b>New\x1b")
    live = LiveRun(Store(lake), name="faulty", stem="faulty", command=None)
    live.add_calls(0, 7, p.frame())
    live.close()
    return live.id


def test_every_reader_of_findings_copes_with_those_of_buffers(cli, faulty, sample, tmp_path):
    done = cli("dataflow", "--run", faulty, "--top", "2", "--strict")
    assert (done.status, done.err) == (1, "")
    assert "6 accesses, 3 buffers, 3 findings" in done.out
    assert r"1 call: hip<b>New\x1b may do anything" in done.out
    for out in (done.out, cli("findings", "--top", "2").out):
        assert (out.count("Data race"), out.count("hipMemsetAsync"), out.count("1 more")) == (
            1,
            4,
            1,
        )
    page = roclake.write_report(tmp_path / "page.html").read_text()
    assert page.count("nothing orders the two") == 3
    assert "<b>New" not in page
    assert [row["rule"] for row in cli("dataflow", "--format=json").rows] == ["data_race"] * 3
    assert len(cli("dataflow", "--show=accesses", "--format=json").rows) == 6


def test_a_kernels_findings_are_shown_as_before(cli, sample, lake, tmp_path):
    def shown():
        (run,) = open_runs(Store(lake))
        summary = list(Summary(run, DisplayUnits(), 10, 80).lines())
        return cli("findings", "--top", "2").out, cli("compare", run.id, run.id).out, summary

    roclake.analyze_runs(sample)
    before, findings = shown(), TABLES["findings"]
    row = {"rule": "data_race", "limiter": "data race", "evidence": "E", "next_step": "N"}
    (run,) = open_runs(Store(lake))
    amend_analysis(run, {findings: findings.from_rows([row])}, {}, {"dataflow": True})
    assert shown() == (before[0] + "Data race\n  E\n    N\n", *before[1:])
    assert "compute: MfmaUtil" in before[0]
    assert roclake.write_report(tmp_path / "page.html").read_text().count(">data race<") == 1


def test_a_run_without_calls_says_so(cli, recordings):
    roclake.import_recordings(recordings / "csv-gfx950-lds")
    done = cli("dataflow")
    assert (done.status, "has no HIP calls" in done.err) == (0, True)
    assert "not traced" in done.out and "0 findings" not in done.out


def test_an_analysis_committed_before_the_lease_is_taken_is_kept(sample, monkeypatch):
    roclake.analyze_runs(sample)

    def listed_before_another_writer(*arguments):
        runs = existing_runs(*arguments)
        assert runs[0].is_analysed
        roclake.analyze_runs(metrics="Twice=2*SQ_WAVES", only=True)
        return runs

    monkeypatch.setattr("roclake.api.analysis.dataflow.existing_runs", listed_before_another_writer)
    roclake.trace_runs()
    assert table("analyses", "dataflow", "metrics") == [(True, ["Twice=2*SQ_WAVES"])]
