"""Simplifying the graph, and its elementary functions."""

import numpy as np
import pytest

from pose_sim.compiler import elementary
from pose_sim.compiler.graph import Graph
from pose_sim.dynamics.math.scalar import where


def test_constants_fold_and_equal_terms_are_shared():
    graph = Graph(1e-16)
    a, b = graph.node("load", 0), graph.node("load", 1)

    assert a * 1.0 + 0.0 * b is a
    assert (-a) * (-b) is b * a
    assert (a - b) + (b - a) == 0.0
    assert where(a < b, 2.0, 2.0) == 2.0


def test_branching_on_a_symbol_is_an_error():
    with pytest.raises(TypeError, match="where"):
        bool(Graph(1e-16).node("load", 0) < 1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sine_cosine_and_arctangent_are_exact_to_a_few_roundings(dtype):
    epsilon = float(np.finfo(dtype).eps)
    angles = np.linspace(-1000, 1000, 100_001).astype(dtype)
    sine, cosine = elementary.sin_cos(angles, epsilon)
    half_turn = np.linspace(0, np.pi, 1001)

    assert np.abs(sine - np.sin(angles.astype(float))).max() < 8 * epsilon
    assert np.abs(cosine - np.cos(angles.astype(float))).max() < 8 * epsilon
    assert (
        np.abs(elementary.atan2(np.sin(half_turn), np.cos(half_turn), epsilon) - half_turn).max()
        < 8 * epsilon
    )
