"""The parts of rocprofv3's JSON that are read. Other keys are ignored."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

UInt63 = Annotated[int, Meta(ge=0, le=2**63 - 1)]
UInt31 = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class Handle(Struct, gc=False):
    handle: int


class Correlation(Struct, gc=False):
    internal: UInt63
    ancestor: UInt63 = 0


class Size(Struct, gc=False):
    x: UInt63
    y: UInt63
    z: UInt63


class DispatchInfo(Struct, gc=False):
    agent_id: Handle
    kernel_id: UInt63
    dispatch_id: UInt63
    workgroup_size: Size
    grid_size: Size
    queue_id: Handle | None = None
    private_segment_size: UInt63 | None = None
    group_segment_size: UInt63 | None = None


class Event(Struct, gc=False, kw_only=True):
    kind: UInt31 | str = 0
    operation: UInt31 | str = 0
    thread_id: UInt63 | None = None
    correlation_id: Correlation | None = None
    start_timestamp: UInt63 | None = None
    end_timestamp: UInt63 | None = None
    stream_id: Handle | None = None


class Dispatch(Event, gc=False, kw_only=True):
    dispatch_info: DispatchInfo


class CounterValue(Struct, gc=False):
    counter_id: Handle
    value: float | None


class CounterRecord(Struct, gc=False):
    dispatch_data: Dispatch
    records: list[CounterValue]
    thread_id: UInt63 | None = None
    stream_id: Handle | None = None
    replay_pass: UInt31 = 0


class Argument(Struct, gc=False):
    name: str = ""
    type: str = ""
    value: str | int | float | None = None


class Call(Event, gc=False, kw_only=True):
    args: list[Argument] | None = None
    retval: dict[str, int] | int | None = None


class Copy(Event, gc=False, kw_only=True):
    src_agent_id: Handle | None = None
    dst_agent_id: Handle | None = None
    bytes: UInt63 | None = None
    src_address: Handle | str | int | None = None
    dst_address: Handle | str | int | None = None


class Allocation(Event, gc=False, kw_only=True):
    agent_id: Handle | None = None
    address: Handle | str | int | None = None
    allocation_size: UInt63 | None = None


class ProgramCounter(Struct, frozen=True, gc=False):
    code_object_id: int | None = None
    code_object_offset: int | None = None


class Snapshot(Struct, frozen=True, gc=False):
    stall_reason: str | int | None = None


class PcRecord(Struct, gc=False):
    timestamp: UInt63
    dispatch_id: UInt63
    pc: ProgramCounter = ProgramCounter()
    exec_mask: int | None = None
    wave_issued: int | bool | None = None
    inst_type: str | int | None = None
    wave_cnt: UInt31 | None = None
    snapshot: Snapshot = Snapshot()


class PcSample(Struct, gc=False):
    record: PcRecord
    inst_index: Annotated[int, Meta(ge=-1, le=2**63 - 1)]
    """The index of its text in `Strings`, or -1 if the instruction was not decoded."""


class CodeObject(Struct, gc=False):
    code_object_id: UInt63 | None = None
    load_delta: int = 0


class Dimension(Struct):
    name: str
    instance_size: Annotated[int, Meta(ge=0, le=2**15 - 1)]
    id: int = 0


class CounterDescription(Struct):
    id: Handle
    name: str
    agent_id: Handle | None = None
    is_constant: int | bool = 0
    is_derived: int | bool = 0
    description: str | None = None
    expression: str | None = None
    dimensions: list[Dimension] | None = None
    dims: list[Dimension] | None = None
    dimension_ids: list[int] | None = None


class Symbol(Struct, gc=False):
    kernel_id: UInt63
    kernel_name: str = ""
    formatted_kernel_name: str = ""
    demangled_kernel_name: str = ""
    sgpr_count: UInt63 | None = None
    arch_vgpr_count: UInt63 | None = None
    accum_vgpr_count: UInt63 | None = None
    code_object_id: UInt63 | None = None
    kernel_address: Handle | int | str | None = None


class Kind(Struct):
    kind: str
    operations: list[str] = []


class Message(Struct, gc=False):
    key: int
    value: str


class CounterStrings(Struct):
    dimension_ids: list[Dimension] = []


class Strings(Struct):
    buffer_records: list[Kind] = []
    marker_api: list[Message] = []
    counters: CounterStrings = field(default_factory=CounterStrings)
    pc_sample_instructions: list[str] = []
    pc_sample_comments: list[str] = []


class SystemNode(Struct):
    hostname: str | None = None


class Metadata(Struct):
    node: SystemNode = field(default_factory=SystemNode)
    pid: UInt63 | None = None
    init_time: UInt63 | None = None
    fini_time: UInt63 | None = None
    command: list[str] | str = []


class CallbackRecords(Struct):
    counter_collection: list[CounterRecord] = []


class BufferRecords(Struct):
    kernel_dispatch: list[Dispatch] = []
    hip_api: list[Call] = []
    hsa_api: list[Call] = []
    marker_api: list[Call] = []
    rccl_api: list[Call] = []
    rocdecode_api: list[Call] = []
    rocjpeg_api: list[Call] = []
    memory_copy: list[Copy] = []
    memory_allocation: list[Allocation] = []
    scratch_memory: list[Allocation] = []
    pc_sample_host_trap: list[PcSample] = []
    pc_sample_stochastic: list[PcSample] = []


class Process(Struct):
    metadata: Metadata = field(default_factory=Metadata)
    agents: list[dict[str, Any]] = []
    counters: list[CounterDescription] = []
    strings: Strings = field(default_factory=Strings)
    code_objects: list[CodeObject] = []
    kernel_symbols: list[Symbol] = []
    callback_records: CallbackRecords = field(default_factory=CallbackRecords)
    buffer_records: BufferRecords = field(default_factory=BufferRecords)


class Document(Struct):
    processes: list[Process] | Process = field(name="rocprofiler-sdk-tool")
