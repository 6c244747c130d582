"""rocprofiler-sdk's 64-bit record id: 16 bits of counter above 6 bits for each dimension."""

from roclake.argument_types import type_checked
from roclake.errors import UsageError, did_you_mean
from roclake.metrics.language.dimensions import Dim

_COUNTER_SHIFT = 48
_BITS = 6
_SHIFTS = {dim.column: (dim - 1) * _BITS for dim in Dim}


@type_checked
def encode_record_id(counter: int, **coordinates: int) -> int:
    """Return the record id of one value of a counter. Coordinates that are not given are 0.

    >>> hex(roclake.encode_record_id(7, xcc=1, instance=3))
    '0x7003000000001'
    """
    record_id = _checked_width("counter", counter, 64 - _COUNTER_SHIFT) << _COUNTER_SHIFT
    for name, index in coordinates.items():
        if name not in _SHIFTS:
            raise UsageError(f"{name} is not a dimension{did_you_mean(name, _SHIFTS)}")
        record_id |= _checked_width(name, index, _BITS) << _SHIFTS[name]
    return record_id


@type_checked
def decode_record_id(record_id: int) -> tuple[int, dict[str, int]]:
    """Return the counter's number, and its coordinate in each of the seven dimensions.

    >>> counter, coordinates = roclake.decode_record_id(0x7003000000001)
    >>> counter, coordinates["xcc"], coordinates["instance"]
    (7, 1, 3)
    """
    _checked_width("record id", record_id, 64)
    coordinates = {name: (record_id >> shift) % 2**_BITS for name, shift in _SHIFTS.items()}
    return record_id >> _COUNTER_SHIFT, coordinates


def _checked_width(name: str, value: int, bits: int) -> int:
    if not 0 <= value < 2**bits:
        raise UsageError(f"{name} {value} does not fit in {bits} bits (0 to {2**bits - 1})")
    return value
