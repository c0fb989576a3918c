"""A URDF's <collision> shapes and <gazebo> friction, and a base that stands on the ground."""

import math

import pytest
from model.files import ARM, BOX, joint, link, pendulum, robot, write

from pose_sim import Simulator
from pose_sim.model import load_model
from pose_sim.model.bundled import BUNDLED_ROBOTS


def colliding(*forms, origin=""):
    inside = "".join(f"<collision>{origin}<geometry>{form}</geometry></collision>" for form in forms)
    return pendulum(arm=link("arm", inside=inside))


@pytest.mark.parametrize("name", BUNDLED_ROBOTS)
def test_an_added_ground_leaves_a_bundled_robot_bolted_down(name):
    model = load_model(name, ground=True)

    assert model.settings.ground.enabled and model.joints == load_model(name).joints


def test_every_kind_of_shape_is_read(tmp_path):
    mesh = write(tmp_path / "meshes/arm.stl", "")
    text = colliding(
        '<box size="1 2 3"/>',
        '<sphere radius="1"/>',
        '<cylinder radius="1" length="2"/>',
        '<capsule radius="1" length="2"/>',
        '<capsule radius="2" length="0"/>',
        '<mesh filename="package://gone/meshes/arm.stl" scale="1 -1 1"/>',
        origin='<origin xyz="0 0 1"/>',
    )
    model = load_model(write(tmp_path / "r.urdf", text))

    assert [(shape.kind, shape.size, shape.path) for shape in model.links[1].collisions] == [
        ("box", (1, 2, 3), None),
        ("sphere", (1,), None),
        ("cylinder", (1, 2), None),
        ("capsule", (1, 2), None),
        ("sphere", (2,), None),
        ("mesh", (1, -1, 1), str(mesh)),
    ]
    assert {shape.link_from_shape for shape in model.links[1].collisions} == {(0, 0, 1, 0, 0, 0, 1)}
    assert model.contact_notes == ()


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ('<mesh filename="lost.stl"/>', "arm (lost.stl)"),
        ('<plane size="1 1"/>', "arm (<plane>)"),
        ("", "arm (no geometry)"),
        ('<box size="1 0 1"/>', "zero or less are left out: arm"),
        ('<sphere radius="-1"/>', "zero or less are left out: arm"),
        ('<box size="1,5 1 1"/>', "line 3: link 'arm'"),
        ('<cylinder radius="1"/>', "<cylinder length=...> is missing"),
        ("<mesh/>", "<mesh filename=...> is missing"),
    ],
)
def test_a_bad_shape_is_left_out_and_only_the_notes_on_contact_say_so(form, said):
    model = load_model(colliding(form, '<sphere radius="1"/>'))

    assert [shape.kind for shape in model.links[1].collisions] == ["sphere"]
    assert model.notes == () and len(model.contact_notes) == 1
    assert said in model.contact_notes[0]


def _sdf(inside):
    return f"<collision><surface><friction>{inside}</friction></surface></collision>"


@pytest.mark.parametrize(
    ("tags", "friction", "said"),
    [
        ("<material>Gazebo/Red</material>", None, ""),
        ("<mu1> 0.2 </mu1><mu2>0.2</mu2>", 0.2, ""),
        ('<mu1 value="0"/>', 0, ""),
        ("<mu>1e5</mu>", 1e5, ""),
        (_sdf("<ode><mu>0.3</mu></ode><torsional><ode><mu>9</mu></ode></torsional>"), 0.3, ""),
        ('<mu1>1</mu1></gazebo><gazebo reference="arm"><mu1>2</mu1>', 2, ""),
        ("<mu1>1</mu1><mu2>0</mu2>", 1, "without the direction fdir1: arm"),
        ("<mu1>1</mu1><mu2>0</mu2><fdir1>0 0 0</fdir1>", 1, "without the direction fdir1: arm"),
        ("<mu1>1</mu1><mu2>1</mu2><fdir1>1 0 0</fdir1>", 1, ""),
        ("<mu1>1e9</mu1>", 1e5, "above 100,000"),
        ("<mu1>${mu}</mu1>", None, "arm (mu1 '${mu}')"),
        ("<mu1>-1</mu1>", None, "no number >= 0"),
        ('</gazebo><gazebo reference="pivot"><mu1>2</mu1>', None, "no link is ignored: pivot"),
    ],
)
def test_friction_comes_from_gazebo_tags(tags, friction, said):
    model = load_model(pendulum(f'<gazebo reference="arm">{tags}</gazebo>'))

    assert model.settings.links["arm"].friction == friction
    assert model.notes == () and len(model.contact_notes) == bool(said)
    assert said in "".join(model.contact_notes)
    assert model.settings.links["arm"].friction_across is None


def test_friction_survives_estimated_masses_and_a_bodys_prefix_and_yields_to_the_configuration():
    text = pendulum('<gazebo reference="arm"><mu1>0.2</mu1></gazebo>', arm=link("arm", None))
    links = load_model(
        text, {"bodies": {"b": {"urdf": text}}, "links": {"arm": {"friction": 1}}}
    ).settings.links

    assert (links["arm"].friction, links["b/arm"].friction, links["base"].friction) == (1, 0.2, None)


def mounted(kind, *more):
    anchor = joint("anchor", "world", "base", kind, '<dynamics damping="0"/>', xyz="1 0 2")
    return robot(link("world", None), link("base"), anchor, *more)


def test_on_ground_floats_and_implies_the_ground():
    model = load_model(ARM, {"base": "on_ground", "bodies": {"b": {"urdf": BOX, "base": "on_ground"}}})

    assert model.standing_joints == ("floating_base", "b/floating_base")
    assert model.world_frame == "world" and model.settings.ground.enabled and model.settings.has_contact
    assert load_model(ARM, {"bodies": {"b": {"urdf": BOX, "base": "on_ground"}}}).settings.ground.enabled
    assert load_model(ARM, {"base": "floating"}).standing_joints == ()


@pytest.mark.parametrize("kind", ["fixed", "floating"])
def test_on_ground_takes_over_the_urdfs_joint_from_the_world(kind):
    quarter_turn = [0, 0, 0, 0, 0, math.sqrt(0.5), math.sqrt(0.5)]
    model = load_model(mounted(kind), {"base": "on_ground", "base_pose": quarter_turn, "ground": False})

    assert model.standing_joints == tuple(model.joint) == ("anchor",)
    assert model.settings.joints["anchor"].initial_position == pytest.approx((0, 1, 2, 0, 0, math.pi / 2))
    assert '<joint name="anchor" type="floating">' in model.urdf
    poses = Simulator(model, device="cpu").link_poses(["world", "base"])[0]
    assert poses[:, :2].ravel() == pytest.approx([0, 0, 0, 1])


def test_several_joints_from_the_world_stand_as_one():
    text = mounted("fixed", link("camera", None), joint("tripod", "world", "camera", "fixed"))
    model = load_model(text, {"base": "on_ground"})

    assert model.standing_joints == ("floating_base",)
    assert model.joint["floating_base"].child == "world_mount"


@pytest.mark.parametrize(
    ("text", "config", "standing"),
    [
        (ARM, {}, ("floating_base",)),
        (ARM, {"ground": {"enabled": False}}, ("floating_base",)),
        (ARM, {"base": "fixed"}, ()),
        (ARM, {"base": "floating"}, ()),
        (mounted("fixed"), {}, ()),
        (mounted("planar"), {}, ()),
        (mounted("floating"), {}, ("anchor",)),
    ],
)
def test_an_added_ground_is_stood_on_unless_the_urdf_or_the_configuration_places_the_robot(
    text, config, standing
):
    model = load_model(text, config, ground=True)

    assert model.settings.ground.enabled and model.standing_joints == standing
