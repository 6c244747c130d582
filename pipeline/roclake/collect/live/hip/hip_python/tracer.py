"""Traces hip-python's calls by replacing its functions with wrappers."""

import sys
from contextlib import suppress
from types import ModuleType

import polars as pl

from roclake.collect.live.hip.hip_python.backlog import Backlog
from roclake.collect.live.hip.hip_python.wrapper import TracedFunction
from roclake.errors import UsageError
from roclake.hip.bindings import declarations, hip_module
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS


class HipPythonTracer:
    def __init__(self, backlog: Backlog) -> None:
        module = hip_module()
        if module is None:
            raise UsageError(
                "record() traces hip-python, which is not installed: run `pip install hip-python` "
                "(Linux on x86-64 only), or use `roclake collect --hip-api -- APP`"
            )
        self._functions: list[TracedFunction] = []
        for name, prototype in declarations().functions.items():
            with suppress(AttributeError, TypeError, ValueError):
                original = getattr(module, name)
                self._functions.append(TracedFunction(name, original, prototype, backlog))
        if not self._functions:
            raise UsageError(
                f"the hip-python at {module.__file__} has no prototypes (cyhip.pxd or chip.pxd) "
                "beside it: install it again"
            )

    def install(self) -> None:
        _rebind({id(each.original): each.traced for each in self._functions})

    def uninstall(self) -> None:
        _rebind({id(each.traced): each.original for each in self._functions})

    def take(self) -> pl.DataFrame:
        """Remove and return the calls that have finished, in order of their start times."""
        taken = [(each, buffered) for each in self._functions if (buffered := each.take())]
        if not taken:
            return API_CALLS.empty()
        calls = pl.concat([function.frame(buffered) for function, buffered in taken])
        calls = with_typed_columns(calls.with_columns(domain=pl.lit("HIP")))
        return calls.sort("start_ns", "correlation_id")


def _rebind(replacements: dict[int, object]) -> None:
    """Replace objects by id in every module, since `from … import hipMalloc` copies the name."""
    for module in list(sys.modules.values()):
        if not issubclass(type(module), ModuleType):
            continue
        # Ordinary attribute access would make a lazy module load itself.
        names = object.__getattribute__(module, "__dict__")
        for name, value in list(names.items()):
            if id(value) in replacements:
                names[name] = replacements[id(value)]
