"""Agents (a recording's CPUs and GPUs), their properties, and a registry to look them up in."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from roclake import units
from roclake.errors import AgentNotFoundError, UsageError, did_you_mean
from roclake.products import arch_of_product
from roclake.text import listing

__all__ = ["Agent", "AgentRegistry", "AgentType"]

# Each property has a unit and a description. It is a column of the `agents` table, and a name that
# expressions can use.
PROPERTIES: dict[str, tuple[str | None, str]] = {
    "cpu_cores_count": (None, "CPU cores"),
    "simd_count": (None, "SIMDs on all dies"),
    "mem_banks_count": (None, "Memory banks"),
    "caches_count": (None, "Caches"),
    "io_links_count": (None, "Links to other nodes"),
    "cpu_core_id_base": (None, "Id of the first CPU core"),
    "simd_id_base": (None, "Id of the first SIMD"),
    "max_waves_per_simd": (None, "Waves that a SIMD can hold"),
    "lds_size_in_kb": ("KiB", "Local data share of a compute unit"),
    "gds_size_in_kb": ("KiB", "Global data share"),
    "num_gws": (None, "Global wave sync barriers"),
    "wave_front_size": (None, "Work-items in a wave"),
    "array_count": (None, "Shader arrays on all dies"),
    "simd_arrays_per_engine": (None, "Shader arrays in a shader engine"),
    "cu_per_simd_array": (None, "Compute units in the largest shader array"),
    "simd_per_cu": (None, "SIMDs in a compute unit"),
    "max_slots_scratch_cu": (None, "Scratch slots of a compute unit"),
    "gfx_target_version": (None, "Architecture as a number: 90402 is gfx942"),
    "vendor_id": (None, "PCI vendor id"),
    "device_id": (None, "PCI device id"),
    "location_id": (None, "PCI bus, device and function"),
    "domain": (None, "PCI domain"),
    "drm_render_minor": (None, "Number of the render node in /dev/dri"),
    "hive_id": (None, "Id of the group of GPUs joined by XGMI"),
    "num_sdma_engines": (None, "Copy engines for PCIe"),
    "num_sdma_xgmi_engines": (None, "Copy engines for XGMI"),
    "num_sdma_queues_per_engine": (None, "Queues of a copy engine"),
    "num_cp_queues": (None, "Compute queues"),
    "max_engine_clk_ccompute": ("MHz", "Highest CPU clock"),
    "max_engine_clk_fcompute": ("MHz", "Highest shader clock"),
    "mem_clk_max": ("MHz", "Highest memory clock"),
    "cu_count": (None, "Compute units on all dies"),
    "num_xcc": (None, "Compute dies"),
    "num_shader_banks": (None, "Shader engines on all dies"),
    "cu_per_engine": (None, "Compute units in a shader engine"),
    "max_waves_per_cu": (None, "Waves that a compute unit can hold"),
    "workgroup_max_size": (None, "Work-items in the largest workgroup"),
    "grid_max_size": (None, "Work-items in the largest grid"),
    "family_id": (None, "The driver's number for the chip family"),
    "mem_size_in_bytes": ("B", "Memory in all banks"),
    "mem_bus_width": (None, "Bits in the memory bus"),
    "l1_size_in_kb": ("KiB", "Vector L1 cache of a compute unit"),
    "l2_size_in_kb": ("KiB", "L2 cache of a die"),
    "l2_channels": (None, "L2 channels on all dies"),
    "hbm_channels": (None, "Memory channels"),
    "lds_banks_per_cu": (None, "Banks of a local data share"),
    "sqc_count": (None, "Scalar and instruction caches"),
}

# No GPU has zero of these, so a recorded 0 means that the profiler did not know the value.
_NEVER_ZERO_ON_A_GPU = frozenset(
    {
        *("simd_count", "max_waves_per_simd", "wave_front_size", "array_count", "simd_per_cu"),
        *("simd_arrays_per_engine", "max_engine_clk_fcompute", "mem_clk_max", "cu_count"),
        *("num_xcc", "num_shader_banks", "max_waves_per_cu", "l2_channels", "hbm_channels"),
    }
)

# In each triple, the first property is the product of the other two.
_PRODUCTS = (
    ("simd_count", "cu_count", "simd_per_cu"),
    ("array_count", "num_shader_banks", "simd_arrays_per_engine"),
    ("max_waves_per_cu", "max_waves_per_simd", "simd_per_cu"),
)


class AgentType(StrEnum):
    CPU = "CPU"
    GPU = "GPU"


@dataclass(frozen=True, kw_only=True)
class Agent:
    """One CPU or GPU. An id that was not recorded is None, and such a property is absent."""

    type: AgentType
    arch: str | None = None
    name: str | None = None
    host: str | None = None
    device_index: int = 0
    """The device id. The registry numbers the agents of each type from 0."""
    handle: int | None = None
    node_id: int | None = None
    logical_node_id: int | None = None
    logical_node_type_id: int | None = None
    gpu_id: int | None = None
    hip_device: int | None = None
    recorded: Mapping[str, int] = field(default_factory=dict)
    supplied: Mapping[str, int] = field(default_factory=dict)
    """The properties that the user gave. They override the recorded ones."""
    implied: Mapping[str, int] = field(default_factory=dict)
    """For each recorded property that the counters contradict, the value that they imply."""
    arch_supplied: bool = False

    @property
    def properties(self) -> dict[str, int]:
        """Return the properties that metrics may use, leaving out unknown and contradicted ones.

        Properties that follow from others are filled in, and recomputed if the user overrode those.
        """
        known = {
            name: value
            for name, value in self.recorded.items()
            if name not in self.implied and (value or not self._is_unknown_at_zero(name))
        }
        known |= self.supplied
        for product, count, each in _PRODUCTS:
            if not known.get(each):
                continue
            only_count_supplied = count in self.supplied and product not in self.supplied
            if count in known and (product not in known or only_count_supplied):
                known[product] = known[count] * known[each]
            elif product in known and count not in self.supplied:
                stale = count not in known or product in self.supplied
                if stale and known[product] % known[each] == 0:
                    known[count] = known[product] // known[each]
        per_die = channels_per_die(self.arch)
        recount = "l2_channels" not in known or "num_xcc" in self.supplied
        if per_die and recount and "num_xcc" in known and "l2_channels" not in self.supplied:
            known["l2_channels"] = per_die * known["num_xcc"]
        if "hbm_channels" not in self.supplied and (channels := _hbm_channels(self.arch, known)):
            known["hbm_channels"] = channels
        return known

    def _is_unknown_at_zero(self, name: str) -> bool:
        return self.type is AgentType.GPU and name in _NEVER_ZERO_ON_A_GPU


class AgentRegistry:
    """A collection of agents, in insertion order. Use one for each host or recording."""

    def __init__(self, agents: Iterable[Agent] = ()) -> None:
        self._agents: list[Agent] = []
        for agent in agents:
            self.insert(agent)

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)

    def insert(self, agent: Agent) -> Agent:
        """Add an agent, and return it with the next device id of its type."""
        numbered = replace(agent, device_index=self.count(agent.type))
        self._agents.append(numbered)
        return numbered

    def of_type(self, type: AgentType) -> list[Agent]:
        return [agent for agent in self._agents if agent.type == type]

    def count(self, type: AgentType) -> int:
        return len(self.of_type(type))

    def by_id(self, device_index: int, type: AgentType) -> Agent:
        for agent in self.of_type(type):
            if agent.device_index == device_index:
                return agent
        raise self._not_found(f"{type} agent has device id {device_index}")

    def by_handle(self, handle: int, type: AgentType | None = None) -> Agent:
        for agent in self._agents if type is None else self.of_type(type):
            if agent.handle == handle:
                return agent
        raise self._not_found(f"{type or ''} agent has handle {handle}".strip())

    def _not_found(self, requested: str) -> AgentNotFoundError:
        present = (
            f"{a.type} {a.device_index}" + ("" if a.handle is None else f" (handle {a.handle})")
            for a in self._agents
        )
        return AgentNotFoundError(f"no {requested}; the agents are: {listing(present, 16)}")


@dataclass(frozen=True)
class AgentOverrides:
    """The architecture and properties that the user gave with --arch and --property."""

    arch: str | None = None
    properties: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def checked(
        cls, arch: str | None, properties: Mapping[str, float | str] | None
    ) -> "AgentOverrides":
        """Validate and parse the options, raising UsageError if one is invalid."""
        values = {name: _property_value(name, value) for name, value in (properties or {}).items()}
        return cls(checked_arch(arch) if arch is not None else None, values)

    def apply(self, agent: Agent, *, gaps_only: bool = False) -> Agent:
        """Return the agent with the overrides applied. A recorded architecture is never replaced.

        With `gaps_only`, only properties that the agent lacks are set.
        """
        if agent.type is not AgentType.GPU:
            return agent
        if self.arch and (agent.arch is None or agent.arch_supplied):
            agent = replace(agent, arch=self.arch, arch_supplied=True)
        already_known = {*agent.properties, *agent.implied} if gaps_only else set()
        given = {
            name: value for name, value in self.properties.items() if name not in already_known
        }
        return replace(agent, supplied={**agent.supplied, **given})


def checked_arch(text: str) -> str:
    """Return the architecture that a name such as gfx942, gfx90a:xnack- or MI300X stands for."""
    arch = arch_of_product(text) or text.strip().lower().partition(":")[0]
    if not re.fullmatch(r"gfx\d[0-9a-f]{0,3}(-[a-z0-9-]+)?", arch):
        raise UsageError(
            f"{text!r} is not an architecture or a known product: write it as gfx942, gfx1151, "
            "MI300X or RX7900XTX"
        )
    return arch


def arch_of_version(version: int | None) -> str | None:
    """Return the architecture of a `gfx_target_version`, such as gfx90a for 90010."""
    return f"gfx{version // 10000}{version // 100 % 100}{version % 100:x}" if version else None


def rdna_generation(arch: str | None) -> int | None:
    """Return 10, 11 or 12 for an RDNA GPU. gfx1250 is an Instinct GPU, despite its name."""
    match = re.fullmatch(r"gfx(?:(1[01])(?:\d\d)?|(12)(?:0\d)?)(?:-.*)?", arch or "")
    return int(match[1] or match[2]) if match else None


def channels_per_die(arch: str | None) -> int | None:
    """Return the number of L2 channels on one die, if the architecture determines it."""
    if arch in ("gfx908", "gfx90a"):
        return 32
    return 16 if arch in ("gfx940", "gfx941", "gfx942", "gfx950") else None


def _hbm_channels(arch: str | None, known: Mapping[str, int]) -> int | None:
    """Count the memory channels, which are 128 bits wide in HBM2 and 2e, and 64 in HBM3 and 3E."""
    if channels_per_die(arch) is None:
        return None
    bits = 128 if arch in ("gfx908", "gfx90a") else 64
    if known.get("mem_bus_width"):
        return known["mem_bus_width"] // bits
    # For an MI300A, or a model that it does not know, rocprof-compute reports L2 channels here: 96,
    # or the 16 of one die. These chips have all eight HBM stacks.
    return 128 if bits == 64 and known.get("hbm_channels") in (16, 96) else None


def _property_value(name: str, given: float | str) -> int:
    if name not in PROPERTIES:
        hint = did_you_mean(name, PROPERTIES) or "; `roclake agents --all` lists them"
        raise UsageError(f"--property {name}: there is no such agent property{hint}")
    unit, text = PROPERTIES[name][0], str(given).strip()
    try:
        if text.isdecimal():
            number: float = int(text)
        else:
            number = units.parse_value(text, unit) if unit else float(text)
    except ValueError as error:
        cause = error if isinstance(error, UsageError) else "the value is not a number"
        raise UsageError(f"--property {name}={given}: {cause}") from None
    minimum = 1 if name in _NEVER_ZERO_ON_A_GPU else 0
    # Counts of hardware units are small, but ids and sizes need the whole column.
    is_large = unit or any(word in name for word in ("id", "size", "version", "domain"))
    limit = 2**64 if name == "hive_id" else 2**63 if is_large else 2**16
    if not minimum <= number < limit or number != int(number):
        kind = f"a whole number of {unit}" if unit else "a whole number"
        raise UsageError(
            f"--property {name}={given}: expected {kind} from {minimum} to {limit - 1}"
        )
    return int(number)
