# OLD NAME
from roclake.api.collect import collect_run

__all__ = ["collect_run"]
