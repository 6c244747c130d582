# OLD NAME
from roclake.api.record import record

__all__ = ["record"]
