"""Declares the role of each argument of the HIP functions that have typed columns.

Roles go by position, which the ABI fixes, because the names differ between the ways of recording.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Roles:
    """`arguments` names each argument's role, with `_` for one that has none.

    Streams and events have no role, because they are found by their type in any function.
    """

    arguments: str
    element_bytes: int = 1
    direction: str | None = None


_TO_DEVICE, _TO_HOST, _ON_DEVICE = "HostToDevice", "DeviceToHost", "DeviceToDevice"

# Each of these also has an Async form, whose extra last argument is a stream. The handle of an
# array or a symbol is not the address of its memory, so it has no role.
_WITH_ASYNC_FORM = {
    "hipMemcpy": Roles("destination source count kind"),
    "hipMemcpyHtoD": Roles("destination source count", direction=_TO_DEVICE),
    "hipMemcpyDtoH": Roles("destination source count", direction=_TO_HOST),
    "hipMemcpyDtoD": Roles("destination source count", direction=_ON_DEVICE),
    "hipMemcpyHtoA": Roles("_ _ source count", direction=_TO_DEVICE),
    "hipMemcpyAtoH": Roles("destination _ _ count", direction=_TO_HOST),
    "hipMemcpyPeer": Roles("destination _ source _ count", direction=_ON_DEVICE),
    "hipMemcpyToSymbol": Roles("_ source count _ kind"),
    "hipMemcpyFromSymbol": Roles("destination _ count _ kind"),
    "hipMemcpy2D": Roles("destination _ source _ width height kind"),
    "hipMemcpy2DToArray": Roles("_ _ _ source _ width height kind"),
    "hipMemcpy2DFromArray": Roles("destination _ _ _ _ width height kind"),
    "hipMemcpy3D": Roles("copy3d"),
    "hipMemset": Roles("destination _ count"),
    "hipMemsetD8": Roles("destination _ count"),
    "hipMemsetD16": Roles("destination _ count", element_bytes=2),
    "hipMemsetD32": Roles("destination _ count", element_bytes=4),
    "hipMemset2D": Roles("destination _ _ width height"),
    "hipMemsetD2D8": Roles("destination _ _ width height"),
    # It is not known whether their width counts bytes or elements.
    "hipMemsetD2D16": Roles("destination _ _ _ _"),
    "hipMemsetD2D32": Roles("destination _ _ _ _"),
    "hipMemset3D": Roles("destination _ extent"),
    "hipMalloc": Roles("allocated count"),
    "hipFree": Roles("freed"),
}

_BLOCKS, _GRID = "blocks_x blocks_y blocks_z", "grid_x grid_y grid_z"
_WORKGROUP = "workgroup_x workgroup_y workgroup_z"

_OTHERS = {
    "hipMemcpyWithStream": Roles("destination source count kind _"),
    "hipMemcpyAtoD": Roles("destination _ _ count", direction=_ON_DEVICE),
    "hipMemcpyDtoA": Roles("_ _ source count", direction=_ON_DEVICE),
    "hipMemcpyAtoA": Roles("_ _ _ _ count", direction=_ON_DEVICE),
    "hipMemcpyToArray": Roles("_ _ _ source count kind"),
    "hipMemcpyFromArray": Roles("destination _ _ _ count kind"),
    "hipMemcpy2DArrayToArray": Roles("_ _ _ _ _ _ width height kind"),
    "hipMemPrefetchAsync": Roles("_ count _ _"),
    "hipMemPrefetchAsync_v2": Roles("_ count _ _ _"),
    "hipExtMallocWithFlags": Roles("allocated count _"),
    "hipMallocManaged": Roles("allocated count _"),
    "hipMallocFromPoolAsync": Roles("allocated count _ _"),
    "hipMallocHost": Roles("allocated count"),
    "hipMemAllocHost": Roles("allocated count"),
    "hipHostMalloc": Roles("allocated count _"),
    "hipHostAlloc": Roles("allocated count _"),
    "hipExtHostAlloc": Roles("allocated count _"),
    # The runtime pads their rows, so the arguments do not give the size.
    "hipMallocPitch": Roles("allocated _ _ _"),
    "hipMemAllocPitch": Roles("allocated _ _ _ _"),
    "hipMalloc3D": Roles("allocated _"),
    "hipFreeHost": Roles("freed"),
    "hipHostFree": Roles("freed"),
    "hipLaunchKernel": Roles("_ blocks workgroup _ shared _"),
    "hipLaunchCooperativeKernel": Roles("_ blocks workgroup _ shared _"),
    "hipExtLaunchKernel": Roles("_ blocks workgroup _ shared _ _ _ _"),
    "hipModuleLaunchKernel": Roles(f"_ {_BLOCKS} {_WORKGROUP} shared _ _ _"),
    "hipModuleLaunchCooperativeKernel": Roles(f"_ {_BLOCKS} {_WORKGROUP} shared _ _"),
    # These two count work-items where the others count blocks.
    "hipExtModuleLaunchKernel": Roles(f"_ {_GRID} {_WORKGROUP} shared _ _ _ _ _ _"),
    "hipHccModuleLaunchKernel": Roles(f"_ {_GRID} {_WORKGROUP} shared _ _ _ _ _"),
}

_ASYNC = {
    f"{name}Async": Roles(f"{roles.arguments} _", roles.element_bytes, roles.direction)
    for name, roles in _WITH_ASYNC_FORM.items()
}

# A program built for per-thread default streams calls the _spt form.
ROLES = {
    name + suffix: roles
    for name, roles in (_WITH_ASYNC_FORM | _ASYNC | _OTHERS).items()
    for suffix in ("", "_spt")
}
