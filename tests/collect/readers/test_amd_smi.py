"""amd-smi's logs in each of their forms. All the values are synthetic."""

import gzip
import json

import pytest

import roclake
from support.readers import codes, column, refused, rows, save

BANNER = "'CTRL' + 'C' to stop watching output:\n"
MONITOR = {
    "power_usage": (650, "W"),
    "hotspot_temperature": (71, "C"),
    "memory_temperature": (58, "C"),
    "gfx_clk": (2100, "MHz"),
    "gfx": (99, "%"),
    "mem": (87, "%"),
    "encoder": ("N/A", None),
    "vram_used": (1536, "MB"),
    "vram_total": (16384, "MB"),
}
READINGS = {
    ("power_usage", 650, "W"),
    ("temperature_junction", 71, "°C"),
    ("temperature_memory", 58, "°C"),
    ("gfx_clk", 2.1e9, "Hz"),
    ("gfx_activity", 99, "%"),
    ("umc_activity", 87, "%"),
    ("encoder", None, "%"),
    ("vram_used", 1.5 * 2**30, "B"),
    ("vram_total", 16 * 2**30, "B"),
}
TIMES = (1790000000, 1790000001, 1790000002)


def csv_log(fields="650,71,58,2100,99,87,N/A,1536,16384", delimiter=","):
    header = delimiter.join(["timestamp", "gpu", *MONITOR])
    return BANNER + "".join(f"{header}\n{t}{delimiter}2{delimiter}{fields}\n\n" for t in TIMES)


def record(time):
    fields = {k: {"value": v, "unit": unit} if unit else v for k, (v, unit) in MONITOR.items()}
    return {"timestamp": time, "gpu": 2, **fields}


def table_log(header, fields):
    return BANNER + "".join(f" TIMESTAMP  GPU  {header}\n{t}    2  {fields}\n" for t in TIMES)


NEW_TABLE = table_log(
    "XCP  POWER   GPU_T   MEM_T   GFX_CLK   GFX%   MEM%   ENC%      VRAM_USAGE",
    "  0  650 W   71 °C   58 °C  2100 MHz   99 %   87 %    N/A    1.5/ 16.0 GB",
)
WATCHED_JSON = BANNER + "".join(json.dumps([record(t)], indent=4) + "\n" for t in TIMES)
LOGS = {
    "csv": csv_log(),
    "csv in GB": csv_log("650,71,58,2100,99,87,N/A,1.5,16.0"),
    "grouped": csv_log('650,71,58,"2,100",99,87,N/A,"1,536","16,384"'),
    "grouped in tabs": csv_log("650 71 58 2,100 99 87 N/A 1,536 16,384".replace(" ", "\t"), "\t"),
    "grouped by points": csv_log("650;71;58;2.100;99;87;N/A;1.536;16.384", ";"),
    "watched json": WATCHED_JSON,
    "json file": json.dumps([record(t) for t in TIMES]),
    "sorted json": json.dumps([record(t) for t in TIMES], sort_keys=True),
    "json lines": "\n".join(json.dumps({"gpu_data": [record(t)]}) for t in TIMES),
    "json as UTF-16": WATCHED_JSON.replace("\n", "\r\n").encode("utf-16"),
    "table": NEW_TABLE,
    "table as UTF-16 in gzip": gzip.compress(NEW_TABLE.replace("\n", "\r\n").encode("utf-16")),
    "older table": table_log(
        "POWER  GPU_TEMP  MEM_TEMP  GFX_CLK  GFX_UTIL  MEM_UTIL  ENC_UTIL  VRAM_USED  VRAM_TOTAL",
        "650 W     71 °C     58 °C  2100 MHz     99 %      87 %       N/A    1536 MB    16384 MB",
    ),
}


@pytest.mark.parametrize("form", LOGS)
def test_every_form_of_a_monitor_log_has_the_same_readings(tmp_path, form):
    roclake.import_recordings(save(tmp_path, LOGS[form], "smi.log"))
    assert sorted(rows("telemetry", "time_ns", "device", "sensor", "value", "unit")) == sorted(
        (time * 10**9, 2, *reading) for time in TIMES for reading in READINGS
    )
    assert codes(severity="warning") == set()


def test_a_log_in_several_forms_is_one_run(tmp_path):
    for number, form in enumerate(("csv", "grouped", "watched json", "table")):
        save(tmp_path, LOGS[form], f"smi.{number}")
    roclake.import_recordings(tmp_path)
    assert column("telemetry", "value", sensor="power_usage") == [650] * 3


def test_logs_of_other_gpus_at_the_same_times_are_kept(tmp_path):
    save(tmp_path, csv_log(), "a.csv")
    save(tmp_path, csv_log().replace(",650,", ",640,"), "b.csv")
    roclake.import_recordings(tmp_path)
    assert sorted(column("telemetry", "value", sensor="power_usage")) == [640] * 3 + [650] * 3


def test_the_json_of_metric_has_the_names_of_its_csv(tmp_path):
    document = {
        "gpu": 0,
        "usage": {"gfx_activity": {"value": 12, "unit": "%"}},
        "power": {"socket_power": {"value": 140, "unit": "W"}, "power_management": "ENABLED"},
        "clock": {"gfx_0": {"clk": {"value": 132, "unit": "MHz"}}, "gfx_1": "N/A"},
        "temperature": {"edge": "N/A", "mem": {"value": 34, "unit": "C"}},
    }
    roclake.import_recordings(save(tmp_path, json.dumps([document]), "smi.json"))
    assert rows("telemetry", "sensor", "value", "text") == [
        ("gfx_activity", 12, None),
        ("socket_power", 140, None),
        ("power_management", None, "ENABLED"),
        ("gfx_0_clk", 132e6, None),
        ("gfx_1", None, None),
        ("temperature_edge", None, None),
        ("temperature_memory", 34, None),
    ]


def test_a_reading_in_an_unknown_unit_is_left_out(tmp_path):
    roclake.import_recordings(save(tmp_path, WATCHED_JSON.replace('"W"', '"mW"', 1), "smi.json"))
    assert column("telemetry", "value", sensor="power_usage") == [650, 650]
    assert "power_usage" in column("diagnostics", "message", code="ignored_text")[0]


def test_json_that_only_quotes_amd_smi_is_not_a_log(tmp_path):
    refused(save(tmp_path, json.dumps({"machine": record(1)}), "bench.json"), "not a recording")


def test_the_table_of_processes_is_not_read_as_sensors(tmp_path):
    processes = "\nPROCESS INFO:\n TIMESTAMP  GPU  NAME  PID\n1790000002    2   app   77\n"
    roclake.import_recordings(save(tmp_path, NEW_TABLE + processes, "smi.txt"))
    assert set(rows("telemetry", "sensor", "value", "unit")) == READINGS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv_log().replace(",650,", ",lots,", 1), "line 3.*'lots' is not a number"),
        (WATCHED_JSON.replace("650", '"lots"', 1), "power_usage: 'lots' is not a number"),
        (NEW_TABLE.replace("650 W", "lots", 1), "line 3: power 'lots' is not a number"),
        (NEW_TABLE.replace("650 W", "", 1), "line 3: the row does not fit its header"),
    ],
    ids=["csv", "json", "table", "short row"],
)
def test_a_damaged_log_is_refused_with_the_place(tmp_path, text, message):
    refused(save(tmp_path, text, "smi.log"), message)


@pytest.mark.parametrize("text", [WATCHED_JSON, NEW_TABLE], ids=["json", "table"])
def test_the_log_of_a_killed_sampler_can_be_salvaged(tmp_path, text):
    path = save(tmp_path, text[:-40], "smi.log")
    refused(path, "truncated")
    roclake.import_recordings(path, salvage=True)
    assert column("telemetry", "value", sensor="power_usage") == [650, 650]


def test_mem_in_a_monitor_log_is_not_a_temperature(shared):
    roclake.import_recordings(shared / "cases/smi-monitor")
    found = rows("telemetry", "sensor", "value", "unit")
    assert [value for _, value, unit in found if unit == "°C"] == [71, 58]
    assert {("gfx_activity", 99, "%"), ("umc_activity", 87, "%")} <= set(found)
