"""The package as installed from its wheel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.files import ROOT


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """A prefix that holds the package alone. What it was built from is gone."""
    source, prefix = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("prefix")
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log", "test")
    shutil.copytree(ROOT, source, ignore=leftovers, dirs_exist_ok=True)
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *alone, "--prefix", prefix, source], check=True)
    shutil.rmtree(source)
    return prefix


@pytest.fixture(scope="session")
def environment(prefix):
    (package,) = prefix.glob("lib*/python*/site-packages/pose_sim")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
