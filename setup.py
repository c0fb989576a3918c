"""One package for colcon and for pip. Its name, version and maintainer are those of package.xml."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")

# Jazzy and Kilted have Python 3.12 and NumPy 1.26. Later releases of these would replace it with NumPy 2.
SCIPY = ["scipy>=1.11", "scipy<1.18; python_version == '3.12'"]
PANDAS = ["pandas>=2.1", "pandas<3.1; python_version == '3.12'"]


def shared_files(*folders: str) -> list[tuple[str, list[str]]]:
    """Every file under those folders, with its place under share/pose_sim."""
    return [
        (f"share/pose_sim/{path.parent}", [str(path)])
        for folder in folders
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]


setup(
    name=MANIFEST.findtext("name"),
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    python_requires=">=3.11",
    packages=find_packages(include=["pose_sim", "pose_sim.*"]),
    package_data={"pose_sim": ["py.typed", "compiler/kernel.h", "calibration/report/page.*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pose_sim"]),
        ("share/pose_sim", ["package.xml"]),
        # Where `ros2 run` looks. Entry points won't do: pip puts those in bin/, and colcon ties them to
        # the system's Python, which has no Warp.
        ("lib/pose_sim", ["scripts/sim_node", "scripts/compare_node"]),
        *shared_files("launch", "config", "urdf"),
    ],
    entry_points={"console_scripts": ["pose_sim = pose_sim.cli:main"]},
    # ROS comes from the user's own installation, never from here.
    install_requires=[
        "beautifulsoup4>=4.13",
        "numpy>=1.26",
        "PyYAML>=6",
        "ruamel.yaml>=0.17.21",
        "warp-lang>=1.20,<2",
        "xacro>=2",
    ],
    extras_require={
        "calibration": [
            "mcap>=1.2",
            "plotly>=5.24",
            "rosbags>=0.11",
            "tqdm>=4.66",
            "xopen>=2.1",
            "zstandard>=0.22",
            *PANDAS,
            *SCIPY,
        ],
        "contact": ["coacd>=1.0.7", "pycollada>=0.8", "trimesh>=4.6", *SCIPY],
        "gym": ["gymnasium>=1.1"],
        "view": ["pycollada>=0.8", "trimesh>=4.6", "viser>=1.1,<1.2", *SCIPY],
        "test": ["pytest"],  # Tells `colcon test` what to run.
    },
)
