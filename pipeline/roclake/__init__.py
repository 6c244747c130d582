"""Record AMD ROCm GPU counters once, to Parquet, and work out any metric later.

The names in `__all__`, with the modules `agents`, `errors` and `units`, are the public API.
Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from roclake.version import VERSION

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
    "encode_record_id",
    "evaluate",
    "explain",
    "export_table",
    "import_recordings",
    "list_agents",
    "list_metrics",
    "list_runs",
    "metric_history",
    "plan_passes",
    "publish_delta",
    "read_table",
    "record",
    "remove_runs",
    "run_batch",
    "sql",
    "trace_graph",
    "trace_runs",
    "verify_lake",
    "write_report",
]

if TYPE_CHECKING:
    from roclake.api import (
        Definitions,
        RoclakeError,
        analyze_runs,
        check_machine,
        clean_lake,
        collect_run,
        compare_runs,
        decode_record_id,
        encode_record_id,
        evaluate,
        explain,
        export_table,
        import_recordings,
        list_agents,
        list_metrics,
        list_runs,
        metric_history,
        plan_passes,
        publish_delta,
        read_table,
        record,
        remove_runs,
        sql,
        trace_graph,
        trace_runs,
        verify_lake,
        write_report,
    )
    from roclake.batch.running import run_batch
else:

    def __getattr__(name: str) -> object:
        # Polars takes a while to load, and `roclake --help` does not need it.
        if name in ("agents", "errors", "units"):
            return import_module(f"roclake.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'roclake' has no attribute {name!r}")
        home = "roclake.batch.running" if name == "run_batch" else "roclake.api"
        return getattr(import_module(home), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "agents", "errors", "units"]
