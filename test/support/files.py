"""Where the tests' inputs are."""

import importlib.metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "test" / "reference"

EXAMPLE_ROBOTS = Path(
    importlib.metadata.distribution("example-robot-data").locate_file(
        "cmeel.prefix/share/example-robot-data/robots"
    )
)
UR5 = EXAMPLE_ROBOTS / "ur_description/urdf/ur5_robot.urdf"
PANDA = EXAMPLE_ROBOTS / "panda_description/urdf/panda.urdf"
