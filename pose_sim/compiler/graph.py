"""An expression graph that simplifies as it is recorded: constants fold and equal terms are shared."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pose_sim.compiler import elementary
from pose_sim.compiler.blocks import Scope
from pose_sim.dynamics.math.scalar import Scalar, Scalars, Symbol, is_constant, is_zero

CONDITIONS = frozenset({"<", "<=", "==", "!=", "and", "or", "not"})


class Node(Symbol):
    """One operation. It lives in the innermost scope of its arguments, so loops hold nothing invariant."""

    __slots__ = ("arguments", "graph", "index", "is_negation", "op", "scope")

    def __init__(self, graph: Graph, op: str, arguments: tuple[Any, ...], scope: Scope) -> None:
        self.graph, self.op, self.arguments, self.scope = graph, op, arguments, scope
        self.index, self.is_negation = graph.size, op == "neg"
        graph.size += 1

    def __bool__(self) -> bool:
        raise TypeError("A symbol has no truth value: choose with where().")

    def apply(self, function: str, *arguments: Scalar) -> Scalar:
        match function:
            case "sin_cos":
                return self.graph.group(elementary.sin_cos(arguments[0], self.graph.epsilon))
            case "atan2":
                return elementary.atan2(arguments[0], arguments[1], self.graph.epsilon)
            case "decay":
                return elementary.decay(arguments[0], self.graph.epsilon)
            case "together":
                return self.graph.group(arguments)
            case "select" if _key(arguments[1]) == _key(arguments[2]):
                return arguments[1]
        return self.graph.node(function, *arguments)

    def __neg__(self) -> Scalar:
        return self.arguments[0] if self.is_negation else self.graph.node("neg", self)

    def __abs__(self) -> Scalar:
        return self.graph.node("abs", _unsigned(self)[1])

    # Signs are moved outwards, so that a term and its negative are recognised as one.
    def __add__(self, other: Scalar) -> Scalar:
        if is_zero(other):
            return self
        (sign, a), (other_sign, b) = _unsigned(self), _unsigned(other)
        if sign == other_sign:
            return _signed(sign, self.graph.node("+", *_ordered(a, b)))
        if a is b:
            return 0.0
        first, second = _ordered(a, b)
        return _signed(sign if first is a else other_sign, self.graph.node("-", first, second))

    def __mul__(self, other: Scalar) -> Scalar:
        if is_zero(other):
            return 0.0
        (sign, a), (other_sign, b) = _unsigned(self), _unsigned(other)
        return _signed(
            sign * other_sign, a if is_constant(b) and b == 1 else self.graph.node("*", *_ordered(a, b))
        )

    def __sub__(self, other: Scalar) -> Scalar:
        return 0.0 if other is self else self + -other

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self + other

    def __truediv__(self, other: Scalar) -> Scalar:
        return self * (1 / other) if is_constant(other) else self.graph.node("/", self, other)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return 0.0 if is_zero(other) else self.graph.node("/", other, self)

    def __lt__(self, other: Scalar) -> Scalar:
        return self.graph.node("<", self, other)

    def __le__(self, other: Scalar) -> Scalar:
        return self.graph.node("<=", self, other)

    def __gt__(self, other: Scalar) -> Scalar:
        return self.graph.node("<", other, self)

    def __ge__(self, other: Scalar) -> Scalar:
        return self.graph.node("<=", other, self)

    def __eq__(self, other: Scalar) -> Scalar:
        return other is self or self.graph.node("==", self, other)

    def __ne__(self, other: Scalar) -> Scalar:
        return other is not self and self.graph.node("!=", self, other)

    def __and__(self, other: Scalar) -> Scalar:
        if isinstance(other, Node):
            return self.graph.node("and", *_ordered(self, other))
        return self if other else False

    def __or__(self, other: Scalar) -> Scalar:
        if isinstance(other, Node):
            return self.graph.node("or", *_ordered(self, other))
        return True if other else self

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__
    __hash__ = None  # type: ignore[assignment]


class Graph:
    def __init__(self, epsilon: float, alone: bool = True) -> None:
        self.epsilon = epsilon
        self.root = self.floor = Scope(alone=alone)
        """No node moves out of the floor: the innermost body that may not run at all."""
        self.size = 0
        self.groups: list[list[Node]] = []
        self._known: dict[tuple[object, ...], Node] = {}

    def node(self, op: str, *arguments: Scalar) -> Node:
        key = (op, *map(_key, arguments))
        node = self._known.get(key)
        if node is None or not node.scope.visible:
            scope = self.floor
            for argument in arguments:
                if type(argument) is Node:
                    require_visible(argument)
                    if argument.scope.depth > scope.depth:
                        scope = argument.scope
            node = self._known[key] = Node(self, op, arguments, scope)
            scope.items.append(node)
        return node

    def group(self, values: Scalars) -> Scalars:
        """Gives them back so that their users cannot tell them apart: by a sign, or a field from a result."""
        nodes = [value for value in values if isinstance(value, Node)]
        if any(node.op != "load" for node in nodes):
            values = [self.node("*", v, 1.0) if isinstance(v, Node) and v.op == "load" else v for v in values]
        self.groups.append([value for value in values if isinstance(value, Node)])
        for node in self.groups[-1]:
            node.is_negation = False
        return values


def require_visible(value: Scalar) -> None:
    if type(value) is Node and not value.scope.visible:
        raise TypeError("A value leaves a body only as its result, and enters a function as an argument.")


def needed_by(results: Iterable[Scalar], *, within_a_pass_of: Scope | None = None) -> set[int]:
    """The indices of the nodes that these depend on."""
    found, pending = set(), list(results)
    while pending:
        node = pending.pop()
        if isinstance(node, Node) and node.index not in found:
            found.add(node.index)
            if not (node.op == "carried" and node.scope is within_a_pass_of):
                pending += node.arguments
    return found


def _key(value: Scalar) -> object:
    return (value.index,) if type(value) is Node else value


def _unsigned(value: Scalar) -> tuple[int, Scalar]:
    if type(value) is Node:
        return (-1, value.arguments[0]) if value.is_negation else (1, value)
    return (-1, -float(value)) if value < 0 else (1, float(value))


def _signed(sign: int, value: Scalar) -> Scalar:
    return value if sign > 0 else -value


def _ordered(a: Node, b: Scalar) -> tuple[Scalar, Scalar]:
    return (b, a) if type(b) is Node and b.index < a.index else (a, b)
