"""Finds the cells that nothing overwrites while their values can be seen."""

from pose_sim.compiler.blocks import Branch, Call, Fold, Repeat, Scope, Write
from pose_sim.compiler.graph import Node
from pose_sim.compiler.trace import Program

Column = tuple[int, int]
"""A table's number, and one of its columns."""


def steady_cells(program: Program) -> set[int]:
    """Those whose column is not written in the rest of their scope."""
    steady: set[int] = set()
    of_functions: dict[str, set[Column]] = {}

    def written_in(scope: Scope) -> set[Column]:
        later: set[Column] = set()
        for item in reversed(scope.items):
            match item:
                case Node(op="cell", arguments=(row, column)) if (row.arguments[0], column) not in later:
                    steady.add(item.index)
                case Write(column, _, Node() as row):
                    later.add((row.arguments[0], column))
                case Call():
                    later |= of_functions[item.function.name]
                case Repeat() | Fold() | Branch():
                    later |= written_in(item.body)
        return later

    for function in program.functions:
        of_functions[function.name] = written_in(function.body)
    written_in(program.body)
    return steady
