import json

import pytest
import yaml
from calibration.hardware import ARM, write_csv

from pose_sim.cli import main


class Commands:
    """The command line, on files in a scratch folder."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys, self._count = folder, capsys, 0

    def path(self, suffix):
        self._count += 1
        return self.folder / f"file{self._count}{suffix}"

    def log(self, columns):
        return write_csv(self.path(".csv"), columns)

    def run(self, command, *words, robot=ARM, config=None, status=0):
        """What it printed, as .out and .err."""
        if isinstance(config, dict):
            text, config = yaml.safe_dump(config), self.path(".yaml")
            config.write_text(text)
        argv = [command, robot, *words, *(["--config", config] if config else [])]
        returned, printed = main([str(word) for word in argv]), self._capsys.readouterr()
        assert returned == status, printed.err
        return printed

    def compare(self, log, *words, **options):
        return json.loads(self.run("compare", log, "--json", *words, **options).out)

    def configuration(self, command, *words, **options):
        """What a command wrote to --output, and what it printed."""
        output = self.path(".yaml")
        printed = self.run(command, *words, "--output", output, **options)
        return yaml.safe_load(output.read_text()), printed.out


@pytest.fixture
def cli(tmp_path, capsys):
    return Commands(tmp_path, capsys)
