"""Describes the GPUs of a PyTorch trace from its short list of device properties."""

from collections.abc import Sequence

from msgspec.structs import replace

from roclake.agents import Agent, AgentType
from roclake.collect.readers.pytorch.schema import Device
from roclake.products import arch_of_product

# The version alone does not tell gfx900, gfx906, gfx908 and gfx90a apart, but the size does.
_ARCHS = {(9, 4): "gfx942", (9, 5): "gfx950"}
_GFX9_BY_CU_COUNT = {104: "gfx90a", 110: "gfx90a", 120: "gfx908"}
_CDNA_WAVE = 64


def gpu_of(number: int, devices: Sequence[Device]) -> Agent:
    """Return the GPU that events call `number`.

    On ROCm that number is the driver's, and not an index into `devices`. So the GPU's properties
    are known only if all the devices are the same model.
    """
    models = {replace(each, id=None, total_global_mem=None) for each in devices}
    if len(models) != 1:
        return Agent(type=AgentType.GPU, gpu_id=number)
    device, sizes = models.pop(), {each.total_global_mem for each in devices}
    properties = {
        "cu_count": device.num_sms,
        "wave_front_size": device.warp_size,
        "mem_size_in_bytes": sizes.pop() if len(sizes) == 1 else None,
    }
    return Agent(
        type=AgentType.GPU,
        gpu_id=number,
        name=device.name or None,
        arch=arch_of_product(device.name or "") or _cdna_arch(device),
        recorded={name: value for name, value in properties.items() if value and 0 < value < 2**63},
    )


def _cdna_arch(device: Device) -> str | None:
    if device.warp_size != _CDNA_WAVE:
        return None
    version = device.compute_major or 0, device.compute_minor or 0
    return _GFX9_BY_CU_COUNT.get(device.num_sms or 0) if version == (9, 0) else _ARCHS.get(version)
