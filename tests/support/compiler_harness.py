"""Synthetic runs, and their tables as roclake and as the oracle give them, in one form."""

import math
import os
import warnings
from dataclasses import dataclass, field
from functools import cache
from statistics import median

import polars as pl
import pyarrow.parquet as pq

import roclake
from roclake.errors import RoclakeWarning
from support import oracle
from support.lake_rows import forget_file_list
from support.synthetic import Gpu, Launch, write_json, write_passes

SMALL = Gpu(dies=2, engines=4, cus=8)
"""GRBM has 2 values, SQ 2 x 2, TCP 2 x 3 x 2 and TCC 2 x 16."""

SEEDS = range(int(os.environ.get("ROCLAKE_TEST_SEEDS", "1")))
"""Set it higher for a longer search than every run can afford."""

read_definitions = cache(oracle.read_definitions)

LEVELS = ("dispatch", "instance", "kernel")
LOCATION = ("position", "xcc", "aid", "shader_engine", "shader_array", "wgp", "instance")


@dataclass
class Tables:
    """One metric's rows. A dispatch goes by its grid size, which these runs never repeat."""

    dispatch: dict = field(default_factory=dict)
    """grid: (value, basis, pass_index)"""
    instance: dict = field(default_factory=dict)
    """(grid, place): (value, basis, pass_index)"""
    kernel: dict = field(default_factory=dict)
    """name: (value, basis, min, median, max)"""
    status: dict = field(default_factory=dict)

    def add(self, level, row, grids):
        if level == "kernel":
            key, columns = row["kernel_name"], ("min", "median", "max")
        else:
            key, columns = grids[row["dispatch"]], ("pass_index",)
        if level == "instance":
            key = key, frozenset((n.upper(), row[n]) for n in LOCATION if row.get(n) is not None)
        found = getattr(self, level)
        assert key not in found, f"{row} is there twice"
        found[key] = tuple(row[column] for column in ("value", "basis", *columns))

    @property
    def values(self):
        return [row[0] for _, row in sorted(self.dispatch.items())]


def analyse(folder, metrics=(), **options):
    """{metric: Tables}. `metrics` maps names to expressions, or lists names."""
    if isinstance(metrics, dict):
        metrics = [f"{name}={text}" for name, text in metrics.items()]
    run = roclake.analyze_runs(folder, metrics=metrics, **{"only": bool(metrics)} | options)

    def rows(table):
        frame = roclake.read_table(table, lake=options.get("lake"), runs=run["run_id"].item())
        return frame.iter_rows(named=True)

    grids = {row["dispatch"]: row["grid_size"] for row in rows("dispatches")}
    tables = {row["metric"]: Tables(status=row) for row in rows("metric_status")}
    for level in LEVELS:
        for row in rows(f"{level}_metrics"):
            tables[row["metric"]].add(level, row, grids)
    return tables


def evaluate(expression, levels=LEVELS, **options):
    """One metric's Tables, from the lazy plans of the lake's only run."""
    grids = dict(roclake.read_table("dispatches").select("dispatch", "grid_size").rows())
    tables = Tables(status={"reason": "from metric_plan"})
    with warnings.catch_warnings(action="ignore", category=RoclakeWarning):
        for level in levels:
            for row in roclake.metric_plan(expression, by=level, **options).collect().to_dicts():
                tables.add(level, row, grids)
    return tables


def lay_out(lake, arrange, **options):
    """Store the samples of the lake's only run anew: `arrange` gives each file's row groups."""
    forget_file_list(lake)
    (folder,) = (lake / "counter_samples").iterdir()
    old = sorted(folder.iterdir())
    rows = pl.read_parquet(old, hive_partitioning=False)
    for file in old:
        file.unlink()
    for number, groups in enumerate(arrange(rows)):
        tables = [group.to_arrow(compat_level=pl.CompatLevel.oldest()) for group in groups]
        file = folder / f"part-{number:05}.parquet"
        with pq.ParquetWriter(file, tables[0].schema, store_schema=False, **options) as writer:
            for table in tables:
                writer.write_table(table)
    return sorted(folder.iterdir())


def launches(*counters, kernel="kernel"):
    """A pass with a dispatch for each dict of counters; None is a dispatch that the pass lacks."""
    return [
        Launch(kernel, each, grid=grid) for grid, each in enumerate(counters, 1) if each is not None
    ]


def write_definitions(path, metrics):
    path.write_text(
        "".join(f'{name}: {{expression: "{text}"}}\n' for name, text in metrics.items())
    )
    return path


@dataclass
class Workload:
    """Passes of per-instance counters, each of which has its extents given."""

    passes: list
    extents: dict
    gpu: Gpu = SMALL
    expressions: dict = field(default_factory=dict)

    def __post_init__(self):
        self.kernels = {each.grid: each.kernel for listed in self.passes for each in listed}
        self.inputs = {grid: [{} for _ in self.passes] for grid in self.kernels}
        self.example = {}
        for index, listed in enumerate(self.passes):
            for launch in listed:
                self.inputs[launch.grid][index] = self._inputs(launch)
                self.example |= self.inputs[launch.grid][index]

    def _inputs(self, launch):
        facts = {"duration_ns": launch.duration, "grid_size": launch.grid, "workgroup_size": 256}
        found = {name: oracle.placed([value], {}) for name, value in facts.items()}
        for name, values in launch.counters.items():
            extents = self.extents[name]
            if "WGP" in extents:
                extents = {oracle.POSITION: len(values)}
            found[self.expressions.get(name, name)] = oracle.placed(values, extents)
        return found

    def write(self, folder, writer=write_json):
        described = {"extents": self.extents, "expressions": self.expressions}
        return write_passes(folder, writer, *self.passes, gpus=(self.gpu,), **described)

    def parse(self, text, definitions=None):
        return oracle.parse(text, definitions, self.gpu.fields(1))

    def expected(self, tree, *, instances=True):
        """The oracle's tables; empty ones for an expression that does not fit."""
        tables, names = Tables(), oracle.inputs(tree)
        try:
            has_total = oracle.is_linear(tree, self.example)
        except oracle.ShapeError:
            return tables
        gathered = {grid: oracle.gather(names, each) for grid, each in self.inputs.items()}
        for grid, (dispatch, basis, index) in gathered.items():
            if basis is None:
                continue
            value = oracle.evaluate(tree, dispatch)
            origin = (basis, index if names - {"grid_size", "workgroup_size"} else None)
            if has_total:
                tables.dispatch[grid] = (oracle.total(value), *origin)
            if instances and oracle.NOWHERE not in value:
                tables.instance |= {(grid, at): (n, *origin) for at, n in value.items()}
        for kernel in set(self.kernels.values()) if has_total else ():
            grids = [grid for grid, name in self.kernels.items() if name == kernel]
            whole = [grid for grid in grids if grid in tables.dispatch]
            dispatches = [gathered[grid][0] for grid in whole or grids]
            try:
                value = oracle.total(oracle.evaluate_kernel(tree, dispatches, self.example))
            except oracle.NoInput:
                continue
            rows = [tables.dispatch[grid] for grid in whole]
            basis = "cross_pass" if any(row[1] == "cross_pass" for row in rows) else "exact"
            known = [row[0] for row in rows if row[0] is not None]
            spread = [f(known) if known else None for f in (min, median, max)]
            tables.kernel[kernel] = (value, basis if whole else "cross_dispatch", *spread)
        return tables


def random_workload(rng, extents, value, kernels="aabab", **described):
    """One pass in which every dispatch has every counter."""
    listed = [
        Launch(
            kernel,
            {name: [value() for _ in range(math.prod(e.values()))] for name, e in extents.items()},
            duration=rng.randint(500, 5000),
            grid=grid,
        )
        for grid, kernel in enumerate(kernels, 1)
    ]
    return Workload([listed], extents, **described)


def assert_same(found, expected, subject):
    for level in LEVELS:
        ours, theirs = getattr(found, level), getattr(expected, level)
        assert ours.keys() == theirs.keys(), f"{level}: {subject}: {found.status['reason']}"
        for key, row in theirs.items():
            assert all(map(is_close, ours[key], row)), f"{key}: {ours[key]} for {row}: {subject}"


def is_close(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)
    return a == b
