"""Whatever the readers are given, they return a sound model or raise a PoseSimError."""

import os
import re
from contextlib import suppress

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from model.files import ARM, BOX

from pose_sim.errors import PoseSimError
from pose_sim.model import flatten, load_model, merge_config, unflatten, update_model
from pose_sim.model.config.keys import GENERAL, SECTIONS
from pose_sim.paths import bundled

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
fuzz = settings(
    max_examples=int(os.environ.get("POSE_SIM_FUZZ_EXAMPLES", "300")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

CONFIG = {
    "joints": {"*": {"stiffness": 40.0}, "elbow": {"backlash": 0.01, "encoder": {"side": "output"}}},
    "links": {"tool": {"payload": {"mass": 1.0, "center": [0, 0, 0.1]}}},
    "bodies": {"box": {"urdf": BOX, "base": "floating"}},
    "extra_joints": [{"name": "grasp", "joint_type": "ball", "link1_name": "tool", "link2_name": "box/base"}],
}
BUNDLED = bundled("urdf", "arm.urdf").read_text()
URDFS = [ARM, BUNDLED, re.sub("(?s)<inertial>.*?</inertial>", "", BUNDLED)]
WORDS = [
    *(
        "",
        "0",
        "-1",
        "1e29",
        "-1e29",
        "1e-320",
        "1e999",
        "nan",
        "inf",
        "0 0 0",
        "1e29 1e29 1e29",
        "0,5",
        "${x}",
    ),
    *(
        "base",
        "tool",
        "elbow",
        "wrist",
        "finger",
        "follower",
        "link1",
        "joint1",
        "world",
        "box",
        "box/base",
        "*",
    ),
    *(
        "fixed",
        "floating",
        "planar",
        "spherical",
        "continuous",
        "explicit",
        "auto",
        "hinge",
        "~",
        "package://",
    ),
]
words = st.sampled_from(WORDS) | st.text(max_size=5)
numbers = st.floats() | st.integers() | st.sampled_from([0, 0.5, 1, -1, 1e308, -1e308, 10**400])
values = st.one_of(
    numbers,
    words,
    st.sampled_from([2, 3, 4, 6, 7]).flatmap(lambda size: st.lists(numbers, min_size=size, max_size=size)),
    st.recursive(
        st.none() | st.booleans() | numbers | words,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
        max_leaves=6,
    ),
)
OWNERS = {
    "sensors": ["imu"],
    "transmissions": ["wrist"],
    "objects": ["cube", "tool"],
    "joints": ["*", "elbow", "finger", "follower", "box/floating_base"],
    "links": ["*", "tool"],
    "bodies": ["box"],
    "extra_joints": ["grasp"],
}
DOTTED = [*GENERAL, *(f"{s}.{owner}.{key}" for s in SECTIONS for owner in OWNERS[s] for key in SECTIONS[s])]
configs = st.one_of(
    st.dictionaries(st.sampled_from(DOTTED), values, min_size=1, max_size=2).map(unflatten),
    st.dictionaries(st.sampled_from([*SECTIONS, "controller"]), values, max_size=1),
)


@st.composite
def damaged(draw, texts):
    """A file with a few values swapped for others, lines dropped, or bytes spliced in."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 3))):
        pattern = draw(st.sampled_from([r'(?<==")[^"]*|(?<=: )\S+', r'(?<==")[^"]*|\w+', r"<[^<>]*/>|.+\n"]))
        start, end = draw(st.sampled_from([match.span() for match in re.finditer(pattern, text)] or [(0, 0)]))
        text = text[:start] + draw(words) + text[end:]
    data = text.encode()
    if draw(st.integers(0, 4)) == 0:
        cut = draw(st.integers(0, len(data)))
        data = data[:cut] + draw(st.binary(max_size=4)) + data[cut + draw(st.integers(0, 50)) :]
    return data


def assert_sound(model):
    for name, value in flatten(model).items():
        for part in value if isinstance(value, tuple) else [value]:
            if isinstance(part, float | np.ndarray):
                may_be_none = name.endswith(("_limit", "stall_effort", "no_load_speed"))
                assert np.all(~np.isnan(part) if may_be_none else np.isfinite(part)), name


@fuzz
@given(data=damaged(URDFS), suffix=st.sampled_from(["urdf", "urdf", "urdf", "xacro"]))
def test_damaged_urdfs(tmp_path, data, suffix):
    (path := tmp_path / f"r.{suffix}").write_bytes(data)
    with suppress(PoseSimError):
        assert_sound(load_model(path))


@fuzz
@given(data=damaged([yaml.safe_dump(CONFIG, default_flow_style=style) for style in (None, False)]))
def test_damaged_configuration_files(tmp_path, data):
    (path := tmp_path / "c.yaml").write_bytes(data)
    with suppress(PoseSimError):
        assert_sound(load_model(ARM, path))


@fuzz
@given(changes=configs, worlds=st.integers(1, 3))
def test_any_value_at_any_key(changes, worlds):
    with suppress(PoseSimError):
        assert_sound(update_model(load_model(ARM, CONFIG), changes, worlds=worlds))
    with suppress(PoseSimError):
        assert_sound(load_model(ARM, merge_config(CONFIG, changes), worlds=worlds))
    with suppress(PoseSimError):
        assert_sound(load_model(ARM, changes, worlds=worlds))
