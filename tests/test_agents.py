import gzip
import json
import re

import pytest

import roclake
from roclake.agents import PROPERTIES, Agent, AgentOverrides, AgentRegistry, AgentType
from roclake.errors import AgentNotFoundError, RoclakeWarning
from support.synthetic import Launch, Process, write_csv

CPU, GPU = AgentType.CPU, AgentType.GPU


@pytest.fixture
def registry():
    return AgentRegistry(
        Agent(type=type, handle=handle)
        for type, handle in [(CPU, 70), (GPU, 71), (CPU, 72), (GPU, 73), (GPU, 74)]
    )


def test_device_ids_are_counted_per_type(registry):
    assert [agent.device_index for agent in registry] == [0, 0, 1, 1, 2]
    assert (registry.count(CPU), registry.count(GPU), len(registry)) == (2, 3, 5)
    assert [agent.handle for agent in registry.of_type(GPU)] == [71, 73, 74]
    assert len(AgentRegistry()) == 0


def test_lookups(registry):
    assert registry.by_id(1, GPU).handle == 73
    assert registry.by_handle(72).type is CPU
    assert registry.by_handle(74, GPU).device_index == 2


def test_a_failed_lookup_names_what_was_requested_and_what_exists(registry):
    with pytest.raises(
        AgentNotFoundError, match=r"no CPU agent has device id 2; .*GPU 2 \(handle 74\)"
    ):
        registry.by_id(2, CPU)
    with pytest.raises(
        AgentNotFoundError, match=r"no GPU agent has handle 70; .*CPU 0 \(handle 70\)"
    ):
        registry.by_handle(70, GPU)


def test_every_property_of_the_sdk_is_a_name_with_the_recorded_value(shared, recordings):
    source = (shared / "reference/evaluate_ast.cpp").read_text()
    names = re.findall(r'GEN_MAP_ENTRY\("(\w+)"', source)
    assert len(names) == 29
    names += ["cu_count", "num_xcc", "max_engine_clk_fcompute"]
    path = recordings / "json-gfx950-ktrace/908_results.json.gz"
    tool = json.loads(gzip.decompress(path.read_bytes()))["rocprofiler-sdk-tool"][0]
    roclake.analyze_runs(path, metrics=names, only=True)
    ours = roclake.sql("select distinct metric, value from kernel_metrics")
    (handle,) = {
        row["dispatch_info"]["agent_id"]["handle"]
        for row in tool["buffer_records"]["kernel_dispatch"]
    }
    (agent,) = (each for each in tool["agents"] if each["id"]["handle"] == handle)
    assert dict(ours.iter_rows()) == {name: float(agent[name]) for name in names}
    assert 17332996360099338395 in roclake.list_agents()["hive_id"].to_list()


@pytest.fixture
def undescribed(tmp_path):
    counters = {"SQ_WAVE_CYCLES": 1_216_000, "GRBM_GUI_ACTIVE": 8000}
    return write_csv(tmp_path, Process([Launch(counters=counters)]), agent_info=False)


def test_the_message_for_an_undescribed_gpu_names_the_options(cli, undescribed):
    for command in ("import", "analyze"):
        assert re.search(r"--arch .*--property NAME=VALUE", cli(command, undescribed).err)
    assert "--arch" in cli("eval", "OccupancyPercent").err
    asked = cli("eval", "OccupancyPercent", "--arch", "gfx942")
    assert (asked.out, "--property cu_count=N" in asked.err) == ("", True)


def test_what_import_is_told_stays_with_the_run(cli, undescribed):
    cli("import", undescribed, "--arch", "gfx942", "--property", "cu_count=152")
    cli("import", undescribed, "--property", "cu_count=304", "--property", "num_xcc=8")
    assert cli("eval", "OccupancyPercent", "--format", "json").rows[0]["value"] == 50
    (agent,) = cli("agents", "--format", "json").rows
    assert (agent["arch"], agent["cu_count"], agent["simd_count"]) == ("gfx942", 304, None)


def test_a_correction_given_to_analyze_lasts_until_it_is_reset(tmp_path):
    path = write_csv(tmp_path, Process([Launch(counters={"SQ_WAVES": 1})]))
    query = "select value from kernel_metrics where metric = 'SIMD_NUM'"
    roclake.analyze_runs(path, properties={"cu_count": 10})
    assert roclake.sql(query).item() == 40
    roclake.analyze_runs(path)
    assert roclake.sql(query).item() == 40
    with pytest.warns(RoclakeWarning, match="drops --property cu_count=10"):
        roclake.analyze_runs(path, reset=True)
    assert roclake.sql(query).item() == 1216


def test_a_recorded_architecture_is_not_replaced(cli, tmp_path):
    path = write_csv(tmp_path, Process([Launch(counters={"SQ_WAVES": 1})]))
    assert "the recording says gfx942" in cli("analyze", path, "--arch", "gfx90a").err
    assert roclake.list_agents()["arch"].to_list() == [None, "gfx942"]


def test_a_property_takes_a_unit_and_is_shown_in_one(cli, undescribed):
    cli(
        "import",
        undescribed,
        "--property",
        "max_engine_clk_fcompute=2.1GHz",
        "--property",
        "lds_size_in_kb=1MiB",
    )
    (agent,) = cli("agents", "--format", "json").rows
    assert (agent["max_engine_clk_fcompute"], agent["lds_size_in_kb"]) == (2100, 1024)
    assert "2,100,000 kHz" in cli("agents", "--frequency-unit", "kHz").out
    assert re.search(
        r"lds_size_in_kb +1,048,576 B", cli("agents", "--all", "--memory-unit", "B").out
    )


def test_a_new_description_does_not_leave_an_old_analysis(cli, undescribed):
    cli("analyze", undescribed, "--arch", "gfx942")
    cli("import", undescribed, "--arch", "gfx942")
    assert roclake.list_runs().select("arch", "analysed").row(0) == ("gfx942", True)
    assert cli("analyze", "--arch", "gfx908").out.splitlines()[1].startswith("gfx908")
    cli("import", undescribed, "--arch", "gfx90a")
    assert roclake.list_runs().select("arch", "analysed").row(0) == ("gfx90a", False)


def test_each_value_that_a_real_gpu_reports_can_be_supplied(recordings):
    path = recordings / "json-gfx950-ktrace/908_results.json.gz"
    tool = json.loads(gzip.decompress(path.read_bytes()))["rocprofiler-sdk-tool"][0]
    gpu = next(each for each in tool["agents"] if each["simd_count"])
    given = {name: gpu[name] for name in PROPERTIES if name in gpu}
    assert given["gfx_target_version"] == 90500
    assert AgentOverrides.checked(None, given).properties == given


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("MI300X", "gfx942"),
        ("amd instinct mi300x", "gfx942"),
        ("AMD Instinct™ MI325X OAM", "gfx942"),
        ("Radeon Instinct MI50", "gfx906"),
        ("mi-250x", "gfx90a"),
        ("MI355X", "gfx950"),
        ("AMD Radeon RX 7900 XTX", "gfx1100"),
        ("7800xt", "gfx1101"),
        ("AMD Radeon PRO W7900", "gfx1100"),
        ("AMD Radeon(TM) 8060S Graphics", "gfx1151"),
        ("Radeon AI PRO R9700", "gfx1201"),
    ],
)
def test_a_product_stands_for_its_architecture(name, arch):
    assert AgentOverrides.checked(name, None).arch == arch


@pytest.mark.parametrize("name", ["", "AMD Radeon Graphics", "RX 6800M", "MI3000", "H100"])
def test_an_unknown_product_is_not_guessed(name):
    with pytest.raises(roclake.RoclakeError, match="not an architecture or a known product"):
        AgentOverrides.checked(name, None)


def test_a_product_is_stored_as_its_architecture(tmp_path):
    write_csv(tmp_path, Process([Launch(counters={"TCC_HIT": 1})]), agent_info=False)
    roclake.analyze_runs(tmp_path, arch="MI210", metrics="TCC_HIT_sum", only=True)
    assert roclake.list_agents()["arch"].to_list() == ["gfx90a"]
