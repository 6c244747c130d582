"""One writer of a live run, used directly."""

import roclake
from roclake.agents import Agent, AgentType
from roclake.collect.live.live_run import LiveRun
from roclake.lake.storage.store import Store


def test_the_runtimes_device_numbers_apply_where_a_pci_address_names_one_gpu(lake, tmp_path):
    live = LiveRun(Store(lake), name="run", stem="run", command=None, sysfs=tmp_path)
    locations = [0xC100, 0x05F8, 0x0900, 0x0901]  # The last two are partitions of one device.
    live.add_agents(
        Agent(type=AgentType.GPU, node_id=node, recorded={"domain": 1, "location_id": location})
        for node, location in enumerate(locations)
    )
    live.number_hip_devices({(1, 0xC1, 0): 1, (1, 5, 31): 0, (1, 9, 0): 2})
    live.close()
    assert roclake.read_table("agents")["hip_device"].to_list() == [1, 0, None, None]
