import polars as pl
import pytest

import roclake
from roclake.hip.bindings import declarations
from roclake.hip.columns import with_typed_columns
from roclake.hip.roles import ROLES
from roclake.lake.tables.events import API_CALLS
from support.hip_calls import profiled, typed

EVENT = "ihipEvent_t*"
ENDS = {"destination_address": 0xA0, "source_address": 0xB0}


@pytest.mark.parametrize(
    ("call", "columns"),
    [
        (("hipMalloc", ("void**", "0x7fff0000"), "64"), {"bytes": 64}),
        (("hipMallocPitch", "0x7fff0000", "0x7fff0008", "3", "4"), {}),
        (("hipFree", "0"), {"address": 0}),
        (("hipMemcpy", "0xa0", "0xb0", "8", "Default"), ENDS | {"bytes": 8}),
        (
            ("hipMemcpy_spt", "0xa0", "0xb0", "8", "DeviceToDeviceNoCU"),
            ENDS | {"bytes": 8, "direction": "DeviceToDevice"},
        ),
        (("hipMemcpy", "0xa0", "8", "HostToDevice"), {}),
        (("hipMemcpy", "0xffffffffffffffff", "what", str(2**64 - 1), "Unknown"), {}),
        (("hipMemset2D", "0xa0", "1", "0", str(2**40), str(2**40)), {"destination_address": 0xA0}),
        (("hipMemcpy3D", "0x7fff0000"), {}),
        (("hipStreamCreate", ("ihipStream_t**", "0x7fff0000")), {}),
        (("hipEventSynchronize", (EVENT, "0x10")), {"event": 16}),
        (("hipEventElapsedTime", "0x7fff0000", (EVENT, "0x10"), (EVENT, "0x20")), {}),
        (("hipDeviceSynchronize",), {}),
    ],
)
def test_a_column_is_null_unless_certain(call, columns):
    assert typed(profiled(*call, status=0)) == [columns]


def test_the_extended_launch_counts_work_items_already():
    shape = ("0x1", "512", "2", "1", "256", "1", "1", "0", "0", "0", "0")
    assert profiled("hipModuleLaunchKernel", *shape)["grid_x"].item() == 512 * 256
    assert profiled("hipExtModuleLaunchKernel", *shape, "0", "0", "0")["grid_x"].item() == 512


def test_only_a_hip_status_has_a_hip_name():
    rows = [{"domain": d, "status": s} for d, s in [("HIP", 2), ("HIP", 7777), ("RCCL", 2)]]
    names = with_typed_columns(API_CALLS.from_rows(rows))["status_name"]
    assert names.to_list() == ["hipErrorOutOfMemory", None, None]


def test_roles_fit_hip_pythons_prototypes():
    pytest.importorskip("hip")
    types = {"kind": "hipMemcpyKind", "count": "size_t", "blocks": "dim3", "source": "void*"}
    bound = ROLES.keys() & declarations().functions.keys()
    assert len(bound) > 60
    for function in bound:
        parameters = declarations().functions[function].parameters
        for role, parameter in zip(ROLES[function].arguments.split(), parameters, strict=True):
            if role in types:
                resolved = declarations().resolve(parameter.type).replace("unsigned long", "size_t")
                assert resolved == types[role], function


@pytest.mark.parametrize("name", ["rocpd-mi300x-hipargs", "rocpd-gfx1031-copies"])
def test_real_launches_have_the_shape_of_their_dispatches(recordings, name):
    roclake.import_recordings(recordings / name)
    calls = roclake.read_table("api_calls")
    calls = with_typed_columns(calls.drop("run_id")).with_columns(calls["run_id"])
    shape = [f"{what}_{axis}" for what in ("grid", "workgroup") for axis in "xyz"]
    launches = calls.filter(function="hipLaunchKernel")
    pairs = launches.join(roclake.read_table("dispatches"), on=["run_id", "call"])
    assert pairs.height == launches.height > 0
    assert pairs.select(shape).rows() == pairs.select(f"{name}_right" for name in shape).rows()
    allocations = calls.filter(function="hipMalloc")
    assert allocations.select(pl.col("bytes").count(), pl.col("address").count()).row(0) == (
        allocations.height,
        0,
    )
