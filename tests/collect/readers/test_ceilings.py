"""rocprof-compute's roofline.csv."""

import csv

import pytest

import roclake
from support.synthetic import write_rows

HEADINGS = {
    "Memory": "HBMBw",
    **{level: f"{level}Bw" for level in ("L2", "L1", "LDS")},
    **{f"VectorF{bits}": f"FP{bits}Flops" for bits in (32, 64)},
    **{f"Matrix{p}": f"MFMA{p}Flops" for p in ("BF16", "F16", "F32", "F64")},
    "MatrixI8": "MFMAI8Ops",
}
IRREGULAR = {"HBMBwHigh": "hbmBwHigh", "MFMAI8OpsLow": "MFMAFI8OpsLow"}


def imported(folder, text):
    launch = {"Dispatch_ID": 0, "Kernel_Name": "k", "GPU_ID": 0, "Grid_Size": 64, "SQ_WAVES": 1}
    write_rows(folder / "pmc_perf.csv", [launch | {"Start_Timestamp": 10, "End_Timestamp": 20}])
    (folder / "roofline.csv").write_text(text)
    roclake.import_recordings(folder)
    return roclake.read_table("ceilings").drop("run_id", "gpu_id").rows()


def test_every_value_of_the_real_file_is_stored(recordings):
    roclake.import_recordings(recordings / "workload-mi200")
    with (recordings / "workload-mi200/roofline.csv").open() as file:
        expected = {
            (int(row["device"]), name): tuple(
                float(row[IRREGULAR.get(key + end, key + end)]) for end in ("", "Low", "High")
            )
            for row in csv.DictReader(file)
            for name, key in HEADINGS.items()
        }
    stored = roclake.read_table("ceilings")["device", "ceiling", "value", "low", "high"].rows()
    assert sorted(stored) == sorted((*key, *values) for key, values in expected.items())


def test_a_rate_of_zero_is_not_stored(tmp_path):
    assert imported(tmp_path, "device,HBMBw,MFMAF8Flops,FP32Flops,MFMAI8Ops\n3,1.5,0,20,30\n") == [
        (3, "Memory", 1.5, None, None, "GB/s"),
        (3, "VectorF32", 20, None, None, "GFLOP/s"),
        (3, "MatrixI8", 30, None, None, "GOP/s"),
    ]


def test_an_apu_has_other_ceilings(tmp_path):
    assert imported(tmp_path, "device,L2Bw,L0Bw,WMMAF16Flops\n0,1,2,3\n") == [
        (0, "L2", 1, None, None, "GB/s"),
        (0, "L0", 2, None, None, "GB/s"),
        (0, "MatrixF16", 3, None, None, "GFLOP/s"),
    ]


@pytest.mark.parametrize("text", ["", "device,HBMBw,L2Bw\n0,fast,1\n", "device,HBMBw,L2Bw\n0,13"])
def test_a_damaged_file_loses_only_the_ceilings(tmp_path, text):
    assert imported(tmp_path, text) == []
    assert roclake.list_runs()["samples", "complete"].rows() == [(1, True)]
    assert "no ceilings were read" in str(roclake.read_table("diagnostics")["message"].to_list())
