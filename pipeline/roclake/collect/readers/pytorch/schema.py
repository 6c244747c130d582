"""The parts of a PyTorch trace that are read. Nothing else of the file is kept."""

from msgspec import Raw, Struct, field

_NULL = Raw(b"null")


class Event(Struct, gc=False):
    """One event. Its times stay text, because a float cannot hold their nanoseconds."""

    ph: str | None = None
    cat: str | None = None
    name: str | None = None
    pid: Raw = _NULL
    tid: Raw = _NULL
    ts: Raw = _NULL
    dur: Raw = _NULL
    args: Raw = _NULL
    """This is parsed later, by the event's category."""


class RangeArguments(Struct, gc=False):
    input_shapes: Raw = field(default=_NULL, name="Input Dims")
    input_types: Raw = field(default=_NULL, name="Input type")
    input_strides: Raw = field(default=_NULL, name="Input Strides")


class CallArguments(Struct, gc=False):
    correlation: int | None = None
    bytes: int | None = None
    size: int | None = None
    """This is the name of `bytes` up to PyTorch 2.4."""
    shared_bytes: int | None = field(default=None, name="shared memory")
    kind: Raw = _NULL
    src: Raw = _NULL
    dst: Raw = _NULL
    ptr: Raw = _NULL
    stream: Raw = _NULL
    grid: Raw = _NULL
    block: Raw = _NULL


class CopyArguments(Struct, gc=False):
    correlation: int | None = None
    device: int | None = None
    stream: int | None = None
    bytes: int | None = None


class KernelArguments(Struct, gc=False):
    correlation: int | None = None
    device: int | None = None
    stream: int | None = None
    grid: Raw = _NULL
    block: Raw = _NULL
    operation: str | None = field(default=None, name="Collective name")
    data_type: str | None = field(default=None, name="dtype")
    input_elements: int | None = field(default=None, name="In msg nelems")
    output_elements: int | None = field(default=None, name="Out msg nelems")
    group_size: int | None = field(default=None, name="Group size")
    group_name: Raw = field(default=_NULL, name="Process Group Name")
    group_ranks: Raw = field(default=_NULL, name="Process Group Ranks")


class Device(Struct, frozen=True, rename="camel"):
    id: int | None = None
    name: str | None = None
    total_global_mem: int | None = None
    compute_major: int | None = None
    compute_minor: int | None = None
    warp_size: int | None = None
    num_sms: int | None = None


class Distributed(Struct):
    rank: int | None = None
    world_size: int | None = None


class Header(Struct):
    """The members of the outer object, apart from the events."""

    devices: list[Device] | None = field(default=None, name="deviceProperties")
    distributed: Distributed | None = field(default=None, name="distributedInfo")
    base_time_ns: int | None = field(default=None, name="baseTimeNanoseconds")
    hip_runtime_version: int | None = None
    host_name: str | None = None
