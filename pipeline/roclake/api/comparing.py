# OLD NAME
from roclake.api.compare import compare_runs, metric_history

__all__ = ["compare_runs", "metric_history"]
