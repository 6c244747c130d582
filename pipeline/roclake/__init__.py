"""Record AMD ROCm GPU counters once, to Parquet, and work out any metric later.

The names in `__all__`, with the modules `agents`, `errors` and `units`, are the public API.
Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from roclake import cxx_runtime
from roclake.version import VERSION

cxx_runtime.load_newest_libstdcxx()

__version__ = VERSION

__all__ = [
    "Definitions",
    "RoclakeError",
    "analyze_runs",
    "check_machine",
    "clean_lake",
    "collect_run",
    "compare_runs",
    "decode_record_id",
    "describe_kernel",
    "encode_record_id",
    "evaluate",
    "explain",
    "export_table",
    "import_recordings",
    "list_agents",
    "list_metrics",
    "list_runs",
    "metric_history",
    "metric_plan",
    "plan_passes",
    "prune_runs",
    "publish_delta",
    "read_table",
    "record",
    "remove_runs",
    "run_batch",
    "scan_table",
    "sql",
    "tag_runs",
    "trace_graph",
    "trace_runs",
    "verify_lake",
    "write_report",
]

if TYPE_CHECKING:
    from roclake.api.analyze import analyze_runs
    from roclake.api.collect import collect_run
    from roclake.api.compare import compare_runs
    from roclake.api.dataflow import trace_graph, trace_runs
    from roclake.api.definitions import Definitions
    from roclake.api.doctor import check_machine
    from roclake.api.export import export_table
    from roclake.api.history import metric_history
    from roclake.api.importing import import_recordings
    from roclake.api.kernel import describe_kernel
    from roclake.api.maintenance import clean_lake, remove_runs, verify_lake
    from roclake.api.plan import plan_passes
    from roclake.api.publish import publish_delta
    from roclake.api.query import evaluate, explain, list_metrics, metric_plan
    from roclake.api.record import record
    from roclake.api.report import write_report
    from roclake.api.retention import prune_runs
    from roclake.api.tables import list_agents, list_runs, read_table, scan_table, sql
    from roclake.api.tags import tag_runs
    from roclake.batch.run_batch import run_batch
    from roclake.errors import RoclakeError
    from roclake.metrics.record_id import decode_record_id, encode_record_id
else:
    _NAMES_BY_MODULE = {
        "api.analyze": "analyze_runs",
        "api.query": "evaluate explain list_metrics metric_plan",
        "api.collect": "collect_run",
        "api.compare": "compare_runs",
        "api.history": "metric_history",
        "api.dataflow": "trace_graph trace_runs",
        "api.definitions": "Definitions",
        "api.doctor": "check_machine",
        "api.export": "export_table",
        "api.importing": "import_recordings",
        "api.kernel": "describe_kernel",
        "api.plan": "plan_passes",
        "api.publish": "publish_delta",
        "api.record": "record",
        "api.report": "write_report",
        "api.retention": "prune_runs",
        "api.tags": "tag_runs",
        "api.tables": "list_agents list_runs read_table scan_table sql",
        "api.maintenance": "clean_lake remove_runs verify_lake",
        "batch.run_batch": "run_batch",
        "errors": "RoclakeError",
        "metrics.record_id": "decode_record_id encode_record_id",
    }

    def __getattr__(name: str) -> object:
        # Imports are lazy, so that a command loads only what it needs and --help needs no Polars.
        if name in ("agents", "errors", "units"):
            return import_module(f"roclake.{name}")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                return getattr(import_module(f"roclake.{module}"), name)
        raise AttributeError(f"module 'roclake' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "agents", "errors", "units"]
