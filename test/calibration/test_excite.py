"""`excite`: its limits, what it keeps clear of, and what it says that a fit will find."""

from functools import partial

import numpy as np
import pinocchio
import pytest
from calibration.hardware import ARM, JOINTS, read_csv
from physics.robots import joint, link, robot

from pose_sim.calibration import revelation
from pose_sim.calibration.excitation import excitation
from pose_sim.model import load_model

RADIUS = 0.05
BALL = f'<collision><origin xyz="{{}}"/><geometry><sphere radius="{RADIUS}"/></geometry></collision></link>'
LIMIT = '<limit lower="-3" upper="3" effort="200" velocity="20"/>'
OBSTACLES = {
    "the ground": ({"ground": {"height": -0.08}}, lambda tip: tip[:, 2] + 0.08 - RADIUS),
    "a thin plate": (
        {"objects": {"plate": {"box": [4, 4, 0.001], "pose": [0, 0, 0.2, 0, 0, 0, 1]}}},
        lambda tip: 0.1995 - tip[:, 2] - RADIUS,
    ),
    "its own base": ({}, None),
}


def planar_arm(base=""):
    """With a ball at its tip. If `base` is a place, the base has one there, and the upper arm one aside."""
    arm = robot(
        link("upper", 1.0).replace("</link>", BALL.format("0 1 0") if base else "</link>"),
        joint("shoulder", "base", "upper", "revolute", extra=LIMIT),
        link("lower", 1.0, "0.2 0 0").replace("</link>", BALL.format("0.4 0 0")),
        joint("elbow", "upper", "lower", "revolute", xyz="0.4 0 0", extra=LIMIT),
    )
    return arm.replace(link("base"), link("base").replace("</link>", BALL.format(base))) if base else arm


def from_a_ball(centre, tip):
    return np.linalg.norm(tip - centre, axis=1) - 2 * RADIUS


def tips(log):
    shoulder, elbow = (log.signals[name, "command"].values for name in ("shoulder", "elbow"))
    turns = np.array([shoulder, shoulder + elbow])
    return 0.4 * np.column_stack([np.cos(turns).sum(axis=0), 0 * elbow, -np.sin(turns).sum(axis=0)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", OBSTACLES)
def test_it_keeps_clear_of_what_it_would_hit_and_still_moves(name, seed):
    config, gap = OBSTACLES[name]
    free = excitation(load_model(planar_arm()), 20, 200, 0.9, seed)
    highest = tips(free.log)[tips(free.log)[:, 2].argmax()]
    base, gap = ("", gap) if config else (" ".join(map(str, highest)), partial(from_a_ball, highest))
    narrowed = excitation(load_model(planar_arm(base), config), 20, 200, 0.9, seed)

    assert gap(tips(free.log)).min() < 0
    assert gap(tips(narrowed.log)).min() > 0.008
    assert np.ptp(tips(narrowed.log), axis=0).max() > 0.3
    assert any(note.startswith("The motion was narrowed for") and "lower" in note for note in narrowed.notes)


def test_a_robot_without_shapes_or_with_a_damaged_one_is_said_to_be_unchecked(cli):
    mesh, urdf = cli.path(".stl"), cli.path(".urdf")
    mesh.write_text("solid torn\nfacet normal 0 0")
    shapes = {"": "no link has a collision shape", f'<mesh filename="{mesh}"/>': mesh.name}
    for shape, cause in shapes.items():
        own = BALL.format("0.4 0 0")
        urdf.write_text(
            planar_arm().replace(own, own.replace('<sphere radius="0.05"/>', shape) if shape else "</link>")
        )
        printed = cli.run("excite", "--output", cli.path(".csv"), "--duration", 4, robot=urdf).out
        assert any("NOT checked" in line and cause in line for line in printed.splitlines())


def test_the_uncertainties_are_the_scatter_of_fits_to_noisy_efforts():
    wheel = robot(link("wheel", 1.0), joint("axle", "base", "wheel", "revolute", extra=LIMIT))
    log, revealed, _ = excitation(load_model(wheel), 20, 200, 0.5, 0)
    command = log.signals["axle", "command"]
    speeds = np.gradient(command.values, command.times)
    columns = np.column_stack([np.gradient(speeds, command.times), speeds, np.sign(speeds), speeds**0])
    samples = columns[: -1 : round(200 / revelation.RATE)]
    noise = np.random.default_rng(0).normal(0, revelation.EFFORT_NOISE * 200, (len(samples), 2000))

    assert revealed["axle"][:3] == pytest.approx(np.linalg.lstsq(samples, noise)[0].std(axis=1)[:3], rel=0.05)


def test_a_joint_with_hardly_any_room_is_said_to_reveal_little(cli):
    pinned = {"joints": {"waist": {"lower_limit": -1e-3, "upper_limit": 1e-3}}}
    printed = cli.run("excite", "--output", cli.path(".csv"), config=pinned).out
    rows = {line.split()[0]: line.split()[2:5] for line in printed.splitlines()}

    assert rows["waist"][:2] == ["poorly", "poorly"]
    assert "poorly" not in rows["shoulder"]


def test_a_transmissions_friction_takes_its_part_of_the_effort():
    wheel = robot(link("wheel", 1.0), joint("axle", "base", "wheel", "revolute", extra=LIMIT))
    belt = {"transmissions": {"belt": {"joints": ["axle"], "matrix": [[10]], "passive_damping": 5}}}
    command = excitation(load_model(wheel, belt), 10, 200, 0.5, 0).log.signals["axle", "command"]

    assert 0.75 * 100 < 5 * 10**2 * np.abs(np.gradient(command.values, command.times)).max() <= 100


def test_an_excitation_rests_at_its_ends_and_keeps_within_the_limits(cli):
    limits = {
        "waist": {"upper_limit": 0.0},
        "shoulder": {"effort_limit": 13},
        "elbow": {"velocity_limit": 0.4},
    }
    output = cli.path(".csv")
    cli.run("excite", "--output", output, "--duration", 12, config={"joints": limits})
    columns = read_csv(output)
    q = np.column_stack([columns[f"{joint}/command"] for joint in JOINTS])
    v = np.gradient(q, columns["time"], axis=0)
    assert np.abs([q[0], q[-1], v[0], v[-1]]).max() < 1e-4
    assert q[:, 0].max() <= 0
    assert np.abs(v[:, 2]).max() <= 0.2
    assert np.ptp(q, axis=0).min() > 0.02
    model = pinocchio.buildModelFromUrdf(str(ARM))
    data, states = model.createData(), zip(q, v, np.gradient(v, columns["time"], axis=0), strict=True)
    assert max(abs(pinocchio.rnea(model, data, *state)[1]) for state in states) < 13
