"""What the package asks of pip, rosdep and colcon."""

from importlib.metadata import Distribution
from xml.etree import ElementTree

import pytest
import yaml
from packaging.requirements import Requirement
from support.files import ROOT


@pytest.fixture(scope="module")
def allows(prefix):
    """Whether an extra takes a release, on a version of Python."""
    (metadata,) = prefix.glob("lib*/python*/site-packages/pose_sim-*.dist-info")
    requirements = [Requirement(line) for line in Distribution.at(metadata).requires]

    def allows(extra, name, version, python="3.12"):
        setting = {"extra": extra, "python_version": python}
        named = [each for each in requirements if each.name == name and each.marker.evaluate(setting)]
        return all(version in each.specifier for each in named)

    return allows


@pytest.mark.parametrize(
    ("extra", "name", "last", "needs_numpy_2"),
    [
        ("calibration", "pandas", "3.0.6", "3.1.0"),
        ("calibration", "scipy", "1.17.1", "1.18.0"),
        ("view", "scipy", "1.17.1", "1.18.0"),
    ],
)
def test_on_the_python_of_jazzy_no_extra_needs_numpy_2(allows, extra, name, last, needs_numpy_2):
    assert allows(extra, name, last)
    assert not allows(extra, name, needs_numpy_2)
    assert allows(extra, name, needs_numpy_2, python="3.14")


def test_releases_that_lack_what_is_used_are_excluded(allows):
    floors = {
        each.text: each.get("version_gte") for each in ElementTree.parse(ROOT / "package.xml").getroot()
    }

    assert floors["rclpy"] == "7.1.4"  # The first with EventsExecutor.
    assert allows("calibration", "rosbags", "0.11.0")
    assert not allows("calibration", "rosbags", "0.10.11")


def test_colcon_is_told_to_run_pytest_on_tests_that_exist(prefix):
    (metadata,) = prefix.glob("lib*/python*/site-packages/pose_sim-*.dist-info")
    folder = yaml.safe_load((ROOT / "colcon.pkg").read_text())["pytest-args"][0]

    assert 'pytest; extra == "test"' in Distribution.at(metadata).requires
    assert list((ROOT / folder).glob("test_*.py"))
