import gzip
import json

import pytest

import roclake


@pytest.mark.parametrize(("first_status", "is_said"), [(100, True), (0, False), (600, False)])
def test_it_is_said_when_every_call_failed(tmp_path, sample, cli, first_status, is_said):
    document = json.loads(gzip.decompress(next(sample.glob("pmc_1/*/*.gz")).read_bytes()))
    calls = document["rocprofiler-sdk-tool"][0]["buffer_records"]["hip_api"]
    for call in calls:
        call["retval"]["uint64_t_retval"] = 100
    calls[0]["retval"]["uint64_t_retval"] = first_status
    (tmp_path / "1_results.json").write_text(json.dumps(document))

    done = cli("analyze", tmp_path, "-m", "Wavefronts", "--only")

    message = f"every traced HIP call failed ({len(calls)} calls: hipErrorNoDevice)"
    assert (done.status, message in done.err) == (0, is_said)
    assert ("calls_failed" in roclake.read_table("diagnostics")["code"]) == is_said
