"""The key `fit` says where a file came from, and changes nothing else."""

from pathlib import Path

import pytest
from support.files import ROOT

from pose_sim.errors import ConfigError
from pose_sim.model import load_model, merge_config, update_model

ARM = ROOT / "examples/recording/arm.urdf"
RELEASED = Path(__file__).with_name("fitted_by_first_release.yaml")
RECORD = {
    "logs": [{"source": "run1.csv", "start": 2.0}],
    "uncertainty": {"joints.waist.friction": 0.002, "links.forearm.center": [0.01, 0.02, 0.03]},
    "residuals": {"waist": {"position": 6e-5, "effort": 0.05}, "elbow": {"effort": 0.04}},
}


def test_a_file_that_the_first_release_fitted_means_what_it_meant():
    model = load_model(ARM, RELEASED)
    controller, waist = model.settings.controller, model.settings.joints["waist"]
    assert (controller.mode, controller.infers_velocity, controller.delay) == ("explicit", False, 0.013584)
    assert (waist.stiffness, waist.friction, waist.encoder.delay) == (299.97, 0.8008, 0.00051445)
    assert not model.fit.logs
    assert not model.fit.residuals


def test_the_record_is_read_and_changes_no_setting():
    model = load_model(ARM, merge_config(RELEASED, {"fit": RECORD}))
    assert model.settings == load_model(ARM, RELEASED).settings
    assert (model.fit.logs[0].source, model.fit.logs[0].start) == ("run1.csv", 2.0)
    assert model.fit.uncertainty["links.forearm.center"] == (0.01, 0.02, 0.03)
    assert (model.fit.residuals["elbow"].position, model.fit.residuals["elbow"].effort) == (None, 0.04)
    assert update_model(model, {"seed": 1}).fit == model.fit


def test_a_later_record_replaces_an_earlier_one():
    later = {"residuals": {"shoulder": {"effort": 0.1}}}
    assert merge_config({"fit": RECORD}, {"fit": later}) == {"fit": later}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"residual": {}}, "Did you mean 'residuals'"),
        ({"residuals": {"waist": {"effort": -1}}}, "residuals: waist: effort: must be a number >= 0"),
        ({"residuals": {"wais": {"effort": 1}}}, "no joint is named 'wais'"),
        ({"logs": "run1.csv"}, "logs: must be a list"),
        ({"logs": [{"start": 1}]}, "needs a source"),
    ],
)
def test_a_bad_record_is_refused_with_its_place(record, cause):
    with pytest.raises(ConfigError, match=cause):
        load_model(ARM, {"fit": record})
