"""Synthetic kernel graphs, in the layout of rocRoller's serialiser."""

import json

import roclake


def tag(coordinate):
    return {"type": "DataFlowTag", "tag": coordinate, "regType": "Vector"}


def add(left, right):
    return {"type": "Add", "lhs": left, "rhs": right}


ONE = {"type": "LiteralValue", "dataType": "Int32", "value": 1}


def _spec(role):
    match role.split():
        case [type, "1"]:
            return {"type": "TypeAndSubDimension", "id": type, "subdimension": 1}
        case [type, argument]:
            return {"type": "TypeAndNaryArgument", "id": type, "argument": argument}
        case ["DEST" | "LHS" | "RHS" | "LHS_SCALE" | "RHS_SCALE"]:
            return {"type": "NaryArgument", "argument": role}
    return {"type": "TypeAndSubDimension", "id": role, "subdimension": 0}


class Graph:
    """Coordinates 1 to 9 are tiles. Operations and edges are numbered as they are added."""

    def __init__(self):
        tiles = [{"id": n, "type": "Node.MacroTile"} for n in range(1, 10)]
        self.control = {"elements": [], "incidence": []}
        self.coordinates = {"elements": tiles, "incidence": []}
        self.connections = []

    def op(self, type, roles=None, /, *, within=None, after=(), kind="Body", **fields):
        own = self._element(self.control, f"Node.{type}", fields)
        for role, coordinate in (roles or {}).items():
            self.connections.append(
                {"control": own, "coordinate": coordinate, "connection": _spec(role)}
            )
        if within:
            self.edge(kind, within, own)
        for earlier in after:
            self.edge("Sequence", earlier, own)
        return own

    def assign(self, target, *sources, **place):
        expression = ONE
        for source in sources:
            expression = add(expression, tag(source))
        return self.op("Assign", {"DEST": target}, expression=expression, **place)

    def edge(self, type, source, target, part=None):
        part = part or self.control
        own = self._element(part, f"Edge.{type}", {})
        part["incidence"] += [{"src": source, "dst": own}, {"src": own, "dst": target}]
        return own

    def link(self, type, source, target):
        return self.edge(f"DataFlow.{type}", source, target, self.coordinates)

    def _element(self, part, type, fields):
        part["elements"].append({"id": len(part["elements"]) + 1, "type": type, **fields})
        return len(part["elements"])

    def document(self):
        mapper = {"connections": self.connections}
        return {"control": self.control, "coordinates": self.coordinates, "mapper": mapper}

    def trace(self, folder, **options):
        (path := folder / "graph.yaml").write_text(json.dumps(self.document(), indent=1))
        return roclake.trace_graph(path, **options)


def touches(records):
    """Such as R1 W2 M3, where M is READWRITE."""
    letters = {"READ": "R", "WRITE": "W", "READWRITE": "M"}
    return " ".join(f"{letters[a]}{c}" for c, a in records["coordinate", "access"].iter_rows())
