"""The manual says what the code declares."""

import re
import runpy

import pytest
from model.files import ARM
from support.files import ROOT

from pose_sim.model import declaration, flatten, limits, load_model, unflatten, update_model

PAGE = (ROOT / "docs/configuration.md").read_text("utf-8")


def test_the_reference_tables_are_those_of_the_declared_keys():
    updated = runpy.run_path(str(ROOT / "tools/document_keys.py"))["updated_page"]()
    assert updated == PAGE, "Run tools/document_keys.py."


def test_declared_defaults_are_the_real_ones(tmp_path):
    model = load_model(
        ARM, {"extra_joints": [{"joint_type": "ball", "link1_name": "tool", "link2_name": "world"}]}
    )
    stated = {name: declaration(name).default for name in flatten(model)}
    literal = {name: text for name, text in stated.items() if re.fullmatch(r"[\w.-]+|\[.*\]", text)}
    (tmp_path / "c.yaml").write_text(str(unflatten(literal)).replace("'", ""))
    assert len(literal) > len(stated) / 2
    assert update_model(model, tmp_path / "c.yaml") == model


@pytest.mark.parametrize(
    "example", re.findall(r"(?s)```yaml\n(.*?)```", PAGE), ids=lambda text: text.split("\n")[1]
)
def test_the_examples_load_and_take_effect(tmp_path, example):
    (tmp_path / "urdf").symlink_to(ROOT / "urdf")
    (tmp_path / "c.yaml").write_text(example)
    model = load_model("arm", tmp_path / "c.yaml")
    assert model.settings != load_model("arm").settings
    assert model.notes == ()


def test_every_limit_is_stated():
    table = (ROOT / "docs/robots.md").read_text("utf-8").partition("## Limits")[2]
    for name, limit in vars(limits).items():
        if name.startswith("MAX_"):
            assert (f" {limit // 2**20} MiB" if name.endswith("BYTES") else f" {limit:,} ") in table, name
