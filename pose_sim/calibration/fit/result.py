"""What a fit found, and how far it can be trusted."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pose_sim.calibration.compare.comparison import Comparison
from pose_sim.calibration.files import check_output, write_atomically
from pose_sim.model import dump_config

Value = float | list[float]


class Trial(NamedTuple):
    """One log, beside the model as it was given and as it is fitted."""

    before: Comparison
    after: Comparison
    is_validation: bool


@dataclass(frozen=True, repr=False)
class Fit:
    config: dict[str, Any]
    """For a Simulator: the configuration that was given, with what was found."""
    values: dict[str, Value]
    """What was fitted, by dotted key."""
    uncertainty: dict[str, Value]
    """One standard deviation of each of those."""
    choices: dict[str, Any]
    """The kind of controller, and limits that had to give way, by dotted key."""
    unchanged: list[str]
    """What the logs bear out as the model has it."""
    unrevealed: list[str]
    """What they say too little about. It is left as the model has it."""
    notes: list[str]
    """Sentences on close choices, and on what was assumed or left out."""
    clock_offsets: dict[str, float]
    """By log. They belong to the recordings, and so are not in the configuration."""
    trials: list[Trial]
    """The logs that were fitted, and then the one to validate on."""
    inputs: tuple[Path, ...]
    """The files that it came from, which it never writes over."""

    @property
    def before(self) -> Comparison:
        """The model as it was given, on the log to validate on, or else on the first."""
        return self._judged.before

    @property
    def after(self) -> Comparison:
        """The fitted model, on that same log."""
        return self._judged.after

    @property
    def _judged(self) -> Trial:
        return self.trials[-1 if self.trials[-1].is_validation else 0]

    def figures(self) -> dict[str, Any]:
        """As plain data."""
        keys = (
            "config",
            "values",
            "uncertainty",
            "choices",
            "unchanged",
            "unrevealed",
            "notes",
            "clock_offsets",
        )
        logs = [
            {"source": new.log.source, "validation": apart, "before": old.figures(), "after": new.figures()}
            for old, new, apart in self.trials
        ]
        judged = {"before": self.before.figures(), "after": self.after.figures()}
        return {key: getattr(self, key) for key in keys} | judged | {"logs": logs}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the configuration, whole or not at all."""
        check_output(Path(path), self.inputs)
        write_atomically(Path(path), dump_config(self.config, Path(path).parent))

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML page, which needs no other file."""
        from pose_sim.calibration.report.page import fit_page  # Plotly is slow to import.

        check_output(Path(path), self.inputs)
        write_atomically(Path(path), fit_page(self))

    def _repr_html_(self) -> str:
        from pose_sim.calibration.report.page import fit_page, framed

        return framed(fit_page(self))

    def __repr__(self) -> str:
        return f"<Fit of {self.after.model.name}: {len(self.values)} values>"
