# OLD NAME
from roclake.cli.diagnostics import show_diagnostics

__all__ = ["show_diagnostics"]
