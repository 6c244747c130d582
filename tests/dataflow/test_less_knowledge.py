"""A recording that says less of a program must find less, and never something else."""

import random
from collections import Counter

from support.hip_programs import NULL, PAGEABLE, Program, trace

SEEDS, UNIT = 25, 64


def random_program(seed, recorder):
    """Its allocator hands out the lowest free addresses, so they are used again and again."""
    chance, p = random.Random(seed), Program(recorder, process=seed)
    streams = [NULL, *(p.stream(chance.random() < 0.2) for _ in range(chance.randint(0, 2)))]
    live, freed, sizes = {}, {}, [1, 2, 3, 5, 8][: chance.randint(1, 5)]
    for _ in range(chance.randint(5, 40)):
        stream, deed = chance.choice(streams), chance.random()
        if deed < 0.2 or not live:
            size, start = chance.choice(sizes) * UNIT, 0x7000_0000
            while any(start < at + n and at < start + size for at, n in live.items()):
                start += UNIT
            live[p.malloc(size, at=start)] = size
            freed.clear()
        elif deed < 0.35:
            p.free(start := chance.choice(list(live)))
            freed[start] = live.pop(start)
        elif deed < 0.38:
            p.launch(stream)
        elif deed < 0.5:
            p.sync(chance.choice([None, stream]))
        else:
            start, size = chance.choice([*live.items()] * 4 + [*freed.items()])
            offset = chance.choice([0, chance.randrange(0, size, UNIT // 2)])
            size = chance.choice([size - offset, UNIT // 2])
            if deed < 0.75:
                p.fill(start + offset, stream, size)
            else:
                p.copy(
                    PAGEABLE,
                    start + offset,
                    chance.choice([2, 2, 4 if start in live else 2]),
                    size=size,
                )
    return p


def found(recorder):
    """How often each rule holds in each program, and the bounds of its peak."""
    tables, counts = trace([random_program(seed, recorder) for seed in range(SEEDS)]), Counter()
    for buffer, rule, n in tables["findings"]["buffer", "rule", "occurrences"].drop_nulls().rows():
        counts[buffer >> 32, rule] += n
    return counts, tables["memory_summary"]["least_peak_bytes", "most_peak_bytes"].rows()


def test_without_addresses_and_handles():
    (whole, peaks), (partial, bounds) = found("log"), found("json")
    assert not partial - whole
    assert len({rule for _, rule in partial}) == 5
    for (peak, same), (least, most) in zip(peaks, bounds, strict=True):
        assert least <= peak == same <= most
