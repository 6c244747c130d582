"""The public functions, which join the stages. Import them from `roclake`."""

from roclake.api.analysing import analyze_runs
from roclake.api.asking import evaluate, explain, list_metrics
from roclake.api.collecting import collect_run
from roclake.api.comparing import compare_runs, metric_history
from roclake.api.dataflow import trace_graph, trace_runs
from roclake.api.definitions import Definitions
from roclake.api.doctor import check_machine
from roclake.api.importing import import_recordings
from roclake.api.planning import plan_passes
from roclake.api.publishing import publish_delta
from roclake.api.recording import record
from roclake.api.reporting import write_report
from roclake.api.tables import export_table, list_agents, list_runs, read_table, sql
from roclake.api.upkeep import clean_lake, remove_runs, verify_lake
from roclake.errors import RoclakeError
from roclake.metrics.record_id import decode_record_id, encode_record_id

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
    "sql",
    "trace_graph",
    "trace_runs",
    "verify_lake",
    "write_report",
]
