import re
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import roclake
from roclake.lake.storage import open_storage
from roclake.lake.storage import s3 as s3_storage
from support.batches import QUICK, QUICK_OPTIONS, csv_job, job, plain_rows, statuses, waves
from support.s3_server import KEY, SECRET, Relay, aws_settings


@pytest.fixture
def relay(s3, bucket, monkeypatch):
    with Relay(s3.port) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.endpoint)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
        yield relay


def test_every_command_answers_as_on_a_folder(cli, bucket, sample, tmp_path):
    odd = f"{bucket}/a lake+é"
    other = job(tmp_path, "other", 1)
    commands = [
        ["analyze", sample, "--run", "base"],
        ["import", other, "--run", "new"],
        ["analyze", "--run", "new", "-m", "SQ_WAVES", "--only"],
        ["eval", "reduce(TCC_HIT, max)", "--run", "base"],
        ["explain", "L2CacheHit", "--run", "base"],
        ["metrics", "--run", "base"],
        ["findings", "--run", "base"],
        ["dataflow", "--run", "base"],
        ["compare", "base", "base"],
        ["history", "SQ_WAVES", "--kernel", "add_bias", "--run", "base"],
        ["agents"],
        ["diagnostics"],
        ["export", "counters"],
        ["sql", "select run_id, count(*), sum(value) from counter_samples group by 1 order by 1"],
        ["report", "--run", "base", "-o", tmp_path / "page.html"],
        ["report", "--run", "base", "-o", tmp_path / "timeline.pftrace"],
        ["runs", "--verify"],
        ["runs", "--remove", "new"],
        ["runs", "--clean"],
        ["runs"],
    ]
    for command in commands:
        here, there = cli(*command), cli(*command, "--lake", odd)
        assert there.status == here.status == 0, (command, there.err)
        if command[0] not in ("history", "explain"):  # These print a time or file names.
            assert there.out == here.out, command


def test_ranks_collect_into_one_run_on_s3(machine, s3, bucket):
    arguments = ("-m", "SQ_WAVES", "--run", "mpi", "--lake", bucket, "--", sys.executable, "-c", "")
    job = aws_settings(s3.endpoint) | {"OMPI_COMM_WORLD_SIZE": "2"}
    ranks = [machine.start(*arguments, variables=job | {"OMPI_COMM_WORLD_RANK": n}) for n in "01"]
    for rank in ranks:
        _, err = rank.communicate(timeout=100)
        assert rank.returncode == 0, err
    assert roclake.list_runs(lake=bucket).select("processes", "complete").rows() == [(2, True)]
    assert roclake.verify_lake(lake=bucket)["state"].to_list() == ["ok"]


def test_an_inbox_in_a_bucket_gives_the_tables_of_a_local_one(s3, bucket, lake, tmp_path):
    inbox = tmp_path / "inbox"
    job(inbox, "job 1/pmc_1", 1), job(inbox, "job 1/pmc_2", 2), job(inbox, "job 10", 3)
    csv_job(inbox, "", 4)
    (inbox / "job 10/notes.txt").write_text("passed over")
    (job(inbox, "bad", 5) / "5_results.json").write_text('{"rocprofiler-sdk-tool": [')
    remote = s3.upload(inbox, f"{bucket}/inbox")
    assert statuses(roclake.run_batch(remote, lake=bucket, settle=600)) == {"waiting": 4}
    here = roclake.run_batch(inbox, **QUICK)
    there = roclake.run_batch(remote, lake=f"{bucket}/lake", **QUICK)
    renamed = pl.col("recording", "message").str.replace_all(str(inbox), remote, literal=True)
    assert_frame_equal(there, here.with_columns(renamed))
    stored = repr(plain_rows(s3.download(f"{bucket}/lake", tmp_path / "copy")))
    assert stored == repr(plain_rows(lake)).replace(str(inbox), remote)
    again = roclake.run_batch(remote, lake=f"{bucket}/lake", **QUICK)
    assert statuses(again) == {"unchanged": 3, "failed": 1}


def test_one_object_is_imported_with_its_companion(cli, s3, bucket, tmp_path):
    s3.upload(csv_job(tmp_path, "job", 7), bucket)
    imported = roclake.import_recordings(f"{bucket}/7_counter_collection.csv")
    assert imported["arch"].item() == "gfx942"
    assert f"{bucket}/7_: no such file" in cli("import", f"{bucket}/7_").err


def test_a_large_file_goes_in_parts_and_is_read_in_ranges(bucket, monkeypatch):
    monkeypatch.setattr(s3_storage, "_PART_BYTES", 5 * 2**20)
    storage, data = open_storage(bucket), bytes(range(251)) * 45_000
    with storage.create("large") as file:
        file.write(data)
    assert storage.walk("")["large"].tag.endswith("-3")
    with storage.open("large") as file:
        file.seek(-(10**6), 2)
        assert (file.read(70_000), file.read()) == (data[-(10**6) : -930_000], data[-930_000:])


@pytest.mark.parametrize(
    "moment",
    [
        "GET .*list-type",
        "PUT .*/counters/",
        "PUT .*/runs/",
        "(HEAD|GET) [^?]*/dispatches/",
        "PUT .*/analyses/",
        "DELETE .*/_turns/",
    ],
)
def test_an_outage_is_a_clear_error_and_the_next_round_recovers(
    cli, s3, bucket, relay, lake, tmp_path, monkeypatch, moment
):
    inbox = tmp_path / "inbox"
    job(inbox, "a", 1)
    relay.fails_at = re.compile(moment.encode())
    done = cli("batch", inbox, "--lake", bucket, *QUICK_OPTIONS)
    assert done.status == 2
    assert re.fullmatch(
        f"error: cannot .* {bucket}.*: no answer from {relay.endpoint} .*\n", done.err
    )
    relay.recover()
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    assert cli("batch", inbox, "--lake", bucket, *QUICK_OPTIONS).status == 0
    roclake.run_batch(inbox, **QUICK)
    assert plain_rows(s3.download(bucket, tmp_path / "copy")) == plain_rows(lake)
    assert not any(key.startswith("_turns") for key in s3.keys(bucket))


def test_a_profile_gives_the_keys_and_the_endpoint(s3, bucket, tmp_path, monkeypatch):
    (config := tmp_path / "config").write_text(
        f"[profile lake]\nregion = us-east-1\nendpoint_url = {s3.endpoint}\n"
        f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    for name in ("ENDPOINT_URL", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.delenv(f"AWS_{name}")
    assert open_storage(bucket)._session.endpoint == s3.endpoint
    job(tmp_path / "inbox", "a", 1)
    roclake.run_batch(tmp_path / "inbox", lake=bucket, **QUICK)
    assert waves(bucket) == [32, 32]


def test_no_credential_reaches_a_message_or_a_file(cli, s3, bucket, tmp_path, monkeypatch):
    job(tmp_path / "inbox", "a", 1)
    inbox = s3.upload(tmp_path / "inbox", f"{bucket}/inbox")
    results = [
        cli("batch", inbox, "--lake", f"{bucket}/lake", *QUICK_OPTIONS, "--format", "json"),
        cli("explain", "SQ_WAVES", "--lake", f"{bucket}/lake"),
        cli("publish", "--lake", f"{bucket}/lake", "--delta", f"{bucket}/delta"),
        cli("runs", "--lake", f"s3://{KEY}:{SECRET}@roclake/lake"),
        cli("runs", "--lake", "s3://no-such-bucket/lake"),
    ]
    copy = s3.download(bucket, tmp_path / "copy")
    texts = [file.read_bytes().decode("latin-1") for file in copy.rglob("*") if file.is_file()]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}-mistyped")
    results.append(cli("runs", "--lake", bucket))
    assert [each.status for each in results] == [0, 0, 0, 2, 2, 2]
    assert "NoSuchBucket" in results[-2].err and "SignatureDoesNotMatch" in results[-1].err
    for text in (repr(results), repr(plain_rows(copy / "lake")), *texts):
        assert KEY not in text and SECRET not in text


def test_another_librarys_message_is_scrubbed(bucket):
    message = f"<AWSAccessKeyId>OTHER</AWSAccessKeyId> {SECRET} at http://me:pass@127.0.0.1/x"
    assert open_storage(bucket).scrubbed(message) == (
        "<AWSAccessKeyId>***</AWSAccessKeyId> *** at http://***@127.0.0.1/x"
    )
