"""Running a recursive function over a deep tree without deep recursion.

A formula may nest 400 levels deep. At several frames a level, that exceeds Python's recursion
limit, which a library must not raise.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


class BottomUp(Generic[Item, Result]):
    """A memoised recursive function that is computed from the leaves up.

    `step(item, recurse)` computes the result for one item, and calls `recurse` on the items that
    `children(item)` lists. Those have been computed already, so `recurse` returns the child's
    result, or raises its exception, at once.
    """

    def __init__(
        self,
        step: Callable[[Item, Callable[[Item], Result]], Result],
        children: Callable[[Item], Sequence[Item]],
    ) -> None:
        self._step, self._children = step, children
        self._results: dict[Item, Result] = {}

    def __call__(self, root: Item) -> Result:
        # An error may point into the text of one formula, so it is kept for this call only.
        results, errors = self._results, dict[Item, Exception]()

        def recurse(item: Item) -> Result:
            if errors and item in errors:
                raise errors[item]
            return results[item]

        stack = [(root, False)]
        while stack:
            item, has_children_done = stack.pop()
            if has_children_done:
                try:
                    results[item] = self._step(item, recurse)
                except Exception as error:
                    errors[item] = error
            elif item not in results and item not in errors:
                stack.append((item, True))
                stack += [(child, False) for child in reversed(self._children(item))]
        return recurse(root)
