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
    turn = np.linspace(-np.pi, np.pi, 2001)[1:]

    assert np.abs(sine - np.sin(angles.astype(float))).max() < 8 * epsilon
    assert np.abs(cosine - np.cos(angles.astype(float))).max() < 8 * epsilon
    assert np.abs(elementary.atan2(np.sin(turn), np.cos(turn), epsilon) - turn).max() < 8 * epsilon


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_so_is_exponential_decay(dtype):
    epsilon, x = float(np.finfo(dtype).eps), np.append(np.linspace(0, 100, 10_001), 1e30).astype(dtype)

    assert np.abs(elementary.decay(x, epsilon) - np.exp(-x.astype(float))).max() < 64 * epsilon
