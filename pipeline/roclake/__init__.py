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
    from roclake.api.analysis.analyze import analyze_runs
    from roclake.api.analysis.dataflow import trace_graph, trace_runs
    from roclake.api.definitions import Definitions
    from roclake.api.output.export import export_table
    from roclake.api.output.publish import publish_delta
    from roclake.api.output.report import write_report
    from roclake.api.output.tables import list_agents, list_runs, read_table, scan_table, sql
    from roclake.api.questions.compare import compare_runs
    from roclake.api.questions.history import metric_history
    from roclake.api.questions.kernel import describe_kernel
    from roclake.api.questions.query import evaluate, explain, list_metrics, metric_plan
    from roclake.api.recording.collect import collect_run
    from roclake.api.recording.doctor import check_machine
    from roclake.api.recording.importing import import_recordings
    from roclake.api.recording.plan import plan_passes
    from roclake.api.recording.record import record
    from roclake.api.runs.maintenance import clean_lake, remove_runs, verify_lake
    from roclake.api.runs.retention import prune_runs
    from roclake.api.runs.tags import tag_runs
    from roclake.batch.run_batch import run_batch
    from roclake.errors import RoclakeError
    from roclake.metrics.hardware.record_id import decode_record_id, encode_record_id
else:
    _NAMES_BY_MODULE = {
        "api.analysis.analyze": "analyze_runs",
        "api.questions.query": "evaluate explain list_metrics metric_plan",
        "api.recording.collect": "collect_run",
        "api.questions.compare": "compare_runs",
        "api.questions.history": "metric_history",
        "api.analysis.dataflow": "trace_graph trace_runs",
        "api.definitions": "Definitions",
        "api.recording.doctor": "check_machine",
        "api.output.export": "export_table",
        "api.recording.importing": "import_recordings",
        "api.questions.kernel": "describe_kernel",
        "api.recording.plan": "plan_passes",
        "api.output.publish": "publish_delta",
        "api.recording.record": "record",
        "api.output.report": "write_report",
        "api.runs.retention": "prune_runs",
        "api.runs.tags": "tag_runs",
        "api.output.tables": "list_agents list_runs read_table scan_table sql",
        "api.runs.maintenance": "clean_lake remove_runs verify_lake",
        "batch.run_batch": "run_batch",
        "errors": "RoclakeError",
        "metrics.hardware.record_id": "decode_record_id encode_record_id",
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
