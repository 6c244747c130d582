# OLD NAME
from roclake.api.plan import plan_passes

__all__ = ["plan_passes"]
