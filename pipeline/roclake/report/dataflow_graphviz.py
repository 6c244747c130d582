"""Write a traced kernel graph in Graphviz's DOT language."""

from collections.abc import Iterator

from roclake.dataflow.graph import Access, Record
from roclake.dataflow.kernels.kernel import KernelGraph
from roclake.text import printable

_NAME_FIELDS = ("loopName", "conditionName", "assertName", "argumentName")
_ARROWS = {
    Access.READ: "dir=back, color=royalblue",
    Access.WRITE: "color=firebrick",
    Access.READWRITE: "dir=both, color=purple",
}


def graphviz(kernel: KernelGraph, records: list[Record]) -> str:
    """Draw each operation as a box, and each access as a dashed arrow that follows the data."""
    lines = [*_operations(kernel), *_coordinates(kernel, records)]
    return "\n".join(["digraph dataflow {", *(f"  {line};" for line in lines), "}", ""])


def _operations(kernel: KernelGraph) -> Iterator[str]:
    graph = kernel.trace.graph
    for node, tag in enumerate(kernel.tags):
        label = _label(graph.name(node), kernel.control.elements[tag].fields)
        untraced = ", style=dotted" if kernel.trace.steps[node] < 0 else ""
        yield f'"op{tag}" [shape=box, label={label}{untraced}]'
    for node, tag in enumerate(kernel.tags):
        for earlier in graph.after[node]:
            yield f'"op{kernel.tags[earlier]}" -> "op{tag}"'
        for branch in graph.branches.get(node, ()):
            for head in branch.heads:
                yield f'"op{tag}" -> "op{kernel.tags[head]}" [label={branch.kind}, style=bold]'


def _coordinates(kernel: KernelGraph, records: list[Record]) -> Iterator[str]:
    for coordinate in sorted({record.coordinate for record in records}):
        element = kernel.coordinates.elements[coordinate]
        yield f'"co{coordinate}" [label={_label(f"{element.type} {coordinate}", element.fields)}]'
    for record in records:
        ends = f'"op{kernel.tags[record.control]}" -> "co{record.coordinate}"'
        yield f"{ends} [style=dashed, {_ARROWS[record.access]}]"


def _label(title: str, fields: dict[str, object]) -> str:
    names = (name for key in _NAME_FIELDS if isinstance(name := fields.get(key), str) and name)
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in (title, *names)
    )
    return '"' + "\\n".join(escaped) + '"'
