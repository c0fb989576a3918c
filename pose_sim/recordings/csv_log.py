"""Logs as CSV: read as spreadsheets and other tools save them, and written plainly."""

from __future__ import annotations

import csv
import io
import logging
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pose_sim.model import Model
from pose_sim.model.text import plain_text
from pose_sim.recordings.columns import Column, column_name, interpret, is_signal, is_time, is_time_unit
from pose_sim.recordings.forward import name_commands
from pose_sim.recordings.log import QUANTITIES, Log, LogError, Signal, logged_joints
from pose_sim.recordings.messages import as_sent
from pose_sim.recordings.storage import opened
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

MAX_BYTES = 2 << 30

_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 100  # Lines.
_SPARE = 64  # Cells by which a row may be longer than the header, if they are empty.
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"MATLAB ": "a MAT-file",
    b"PAR1": "a Parquet file",
}
_LAYOUT = (
    "A CSV log has a column 'time', in seconds, and columns such as 'elbow/command' and 'elbow/position'."
)


class _Head(NamedTuple):
    names: list[str]
    units: list[str]
    delimiter: str
    lines: int
    """How many of the file's lines it ends."""


def read_csv(path: Path, model: Model | None, command_joints: Sequence[str] | None) -> Log:
    lines = _text(path).split("\n")
    head = _find_head(path, lines[:_HEADER_WITHIN])
    header = interpret(
        f"{path}, line {head.lines}", head.names, head.units, logged_joints(model) if model else None
    )
    if not header.columns and not any(map(is_signal, header.others)):
        raise LogError(
            f"{path}: none of the columns {_some(header.others)} names a joint and a quantity. {_LAYOUT}"
        )
    table = _Table(path, head, lines[head.lines :] or [""])
    times, columns = (
        table.numbers(header.time),
        {key: table.numbers(each) for key, each in header.columns.items()},
    )
    log = Log.of_table(str(path), times, columns, table.lines, tuple(header.others))
    signals = dict(log.signals)
    for topic, numbered in header.numbered.items() if not log.has_commands else ():
        found = [Signal.of(times - log.origin, table.numbers(column)) for column in numbered]
        try:
            named = name_commands(f"{path}, {topic}", list(filter(None, found)), log.signals, command_joints)
        except LogError as error:
            if command_joints:
                raise
            logger.warning("%s They are left out.", error)
        else:
            signals = {key: as_sent(key[1], signal) for key, signal in named.items()} | signals
    return replace(log, signals=signals)


def format_csv(log: Log) -> str:
    """One row for each time at which anything was sampled."""
    keys = sorted(log.signals, key=lambda key: QUANTITIES.index(key[1]))
    times = np.unique(np.concatenate([signal.times for signal in log.signals.values()]))
    table = np.full((len(times), len(keys)), np.nan)
    for column, key in enumerate(keys):
        table[np.searchsorted(times, log.signals[key].times), column] = log.signals[key].values
    names = [column_name(key) for key in keys]
    # A spreadsheet may split at any of the delimiters, and would run what follows one as a formula.
    plain = not re.search(rf"[{_DELIMITERS}\r]", "".join(names))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL)
    writer.writerow(["time", *names])
    np.savetxt(text, np.column_stack([times + log.origin, table]), ["%.16g"] + ["%.12g"] * len(keys), ",")
    return text.getvalue()


def _text(path: Path) -> str:
    with opened(path) as stream:
        if path.stat().st_size > MAX_BYTES or len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise LogError(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB.")
    for magic, kind in _NOT_TEXT.items():
        if data.startswith(magic) and b"\0" in data[:1000]:
            raise LogError(f"{path}: this is {kind}. Save its table as CSV.")
    return plain_text(data).replace("\0", "\ufffd")  # pandas would end a number there.


def _find_head(path: Path, lines: list[str]) -> _Head:
    """The row that names a time and a joint's quantity, or else the widest that names a time."""
    rows = []
    for skipped, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            rest = [f"{each}\n" for each in (line.lstrip("#% "), *lines[skipped + 1 :])]
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                head = _Head(
                    [cell.strip() for cell in next(reader)], [], delimiter, skipped + reader.line_num
                )
                if any(map(is_time, head.names)) and any(map(is_signal, head.names)):
                    under = [cell.strip("#% ") for cell in next(reader, [])]
                    has_units = any(map(is_time_unit, under)) and not re.search(r"\d", "".join(under))
                    return head._replace(units=under, lines=skipped + reader.line_num) if has_units else head
                rows.append(head)
    if named := [row for row in rows if any(map(is_signal, row.names)) and len(row.names) > 1]:
        row = max(named, key=lambda row: len(row.names))
        raise LogError(
            f"{path}, line {row.lines}: none of the columns {_some(row.names)} is 'time'. {_LAYOUT}"
        )
    if timed := [row for row in rows if any(map(is_time, row.names)) and len(row.names) > 1]:
        return max(timed, key=lambda row: len(row.names))
    raise LogError(f"{path}: no header. {_LAYOUT}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:6]) + ", …" * (len(names) > 6)


class _Table:
    """The rows under a header, which are held to its width and to one decimal mark."""

    def __init__(self, path: Path, head: _Head, lines: list[str]) -> None:
        self._path, self._names = path, head.names
        self._first_with_mark: dict[str, tuple[int, str]] = {}
        lines = ["" if line.startswith(("# ", "% ")) else line for line in lines]
        width, widths = len(head.names), np.array([line.count(head.delimiter) + 1 for line in lines])
        try:
            with warnings.catch_warnings(action="ignore"):  # Of columns with text, which are looked at below.
                frame = pd.read_csv(
                    io.BytesIO("\n".join([*lines, ""]).encode()),
                    sep=head.delimiter,
                    names=range(np.clip(widths.max(initial=0), width, width + _SPARE)),
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=["", "nan", "NaN"],
                )
        except ValueError as error:
            raise LogError(f"{path}, counting from line {head.lines + 1}: {str(error).strip()}") from None
        filled = frame.notna().to_numpy()
        used = filled.any(axis=1)
        # pandas fills up a short row. Lines are rows, unless a cell holds a line break.
        short = used & (widths < width) if len(frame) == len(lines) else np.zeros_like(used)
        if (wrong := short | filled[:, width:].any(axis=1)).any():
            row = int(np.argmax(wrong))
            cause = "Is the file cut short?" if short[row] else "Do its numbers hold commas?"
            raise LogError(
                f"{path}, line {head.lines + row + 1}: {widths[row]} cells under a header of {width}. {cause}"
            )
        if not used.any():
            raise LogError(f"{path}: no rows under the header.")
        self._frame, self.lines = frame[used], (head.lines + 1 + np.flatnonzero(used)).astype(float)

    def numbers(self, column: Column) -> Array:
        """In SI units, with NaN for what is missing."""
        cells = self._frame[column.index]
        if cells.dtype.kind in "iuf":
            values: Array = cells.to_numpy(float)
            self._note_mark(".", cells, np.isfinite(values) & (values != np.round(values)))
            return values * column.scale
        # MATLAB writes a timetable's times with their unit.
        text = cells.fillna("").astype(str).str.strip().str.removesuffix(" sec")
        spelt = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
        values = pd.to_numeric(spelt, errors="coerce").to_numpy(float)
        for mark in ".,":
            self._note_mark(mark, text, text.str.fullmatch(rf"[-+\d.,]*[{mark}][-+\d.,eE]*").to_numpy(bool))
        if (wrong := np.isnan(values) & ~text.str.lower().isin(_MISSING).to_numpy()).any():
            row = int(np.argmax(wrong))
            place = f"{self._path}, line {self.lines[row]:.0f}, column {self._names[column.index]!r}"
            raise LogError(f"{place}: {text.iloc[row][:40]!r} is not a number.")
        return values * column.scale

    def _note_mark(self, mark: str, cells: pd.Series, has_it: np.ndarray) -> None:
        if has_it.any():
            row = int(np.argmax(has_it))
            self._first_with_mark.setdefault(mark, (int(self.lines[row]), str(cells.iloc[row])))
        if len(self._first_with_mark) == 2:
            point, comma = (self._first_with_mark[each] for each in ".,")
            raise LogError(
                f"{self._path}: line {point[0]} has {point[1]!r} and line {comma[0]} has {comma[1]!r}, so "
                "the decimal mark is ambiguous. Use one mark, and no thousands separators."
            )
