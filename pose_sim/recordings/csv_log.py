"""Logs as CSV: read as spreadsheets save them, and written plainly."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from pose_sim.model.text import read_text
from pose_sim.recordings.log import QUANTITIES, Log, LogError, Signal
from pose_sim.rotations import Array

MAX_BYTES = 2 << 30

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 100  # Lines.
_TIME = re.compile(r"time\s*(?:[(\[]\s*(?:s|sec|seconds)\s*[)\]])?", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}


def read_csv(path: Path) -> Log:
    # A StringIO would take four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(read_text(path, MAX_BYTES, LogError).encode()), "utf-8")
    header_line, delimiter, header = _find_header(path, stream)
    columns, others = _choose_columns(f"{path}, line {header_line}", header)
    time_column = next(index for index, name in enumerate(header) if _TIME.fullmatch(name))
    rows = _rows(path, stream, header_line, delimiter, len(header))
    line_numbers, table = _Numbers(path, header, [time_column, *columns.values()]).table(rows)
    _check_times(path, line_numbers, table[:, 0])
    times = table[:, 0] - table[0, 0]
    signals = {key: Signal.of(times, values) for key, values in zip(columns, table.T[1:], strict=True)}
    return Log(
        str(path),
        {key: signal for key, signal in signals.items() if signal},
        origin=float(table[0, 0]),
        lines=Signal(times, line_numbers),
        other_columns=tuple(others),
    )


def format_csv(log: Log) -> str:
    """One row for each time at which anything was sampled."""
    keys = sorted(log.signals, key=lambda key: QUANTITIES.index(key[1]))
    times = np.unique(np.concatenate([signal.times for signal in log.signals.values()]))
    table = np.full((len(times), len(keys)), np.nan)
    for column, key in enumerate(keys):
        table[np.searchsorted(times, log.signals[key].times), column] = log.signals[key].values
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(["time", *("/".join(key) for key in keys)])
    np.savetxt(text, np.column_stack([times + log.origin, table]), ["%.16g"] + ["%.12g"] * len(keys), ",")
    return text.getvalue()


def _find_header(path: Path, stream: TextIO) -> tuple[int, str, list[str]]:
    """Reads past the first row that has `time` and a `<joint>/<quantity>`: its line, delimiter and cells."""
    for skipped in range(_HEADER_WITHIN):
        line, following = stream.readline().lstrip("# "), stream.tell()
        for delimiter in _DELIMITERS:
            lines = itertools.chain([line], iter(stream.readline, ""))
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            with contextlib.suppress(csv.Error):
                cells = [cell.strip() for cell in next(reader)]
                if any(_TIME.fullmatch(cell) for cell in cells) and any("/" in cell for cell in cells):
                    return skipped + reader.line_num, delimiter, cells
            stream.seek(following)
    raise LogError(
        f"{path}: no header. A CSV log has a column 'time', in seconds, and columns such as "
        "'elbow/command' and 'elbow/position'."
    )


def _choose_columns(place: str, header: list[str]) -> tuple[dict[tuple[str, str], int], list[str]]:
    columns: dict[tuple[str, str], int] = {}
    others = []
    for index, name in enumerate(header):
        joint, _, quantity = (part.strip() for part in name.rpartition("/"))
        key = (joint, quantity.lower())
        if key in columns or (_TIME.fullmatch(name) and any(map(_TIME.fullmatch, header[:index]))):
            raise LogError(f"{place}: the column {name!r} appears twice.")
        if key[1] in QUANTITIES:
            columns[key] = index
        elif name and not _TIME.fullmatch(name):
            others.append(name)
    return columns, others


def _rows(
    path: Path, stream: TextIO, header_line: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row of data, with its line number."""
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            line = header_line + reader.line_num
            if not any(map(str.strip, cells)) or cells[0].startswith("# "):
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                cause = "Is the file cut short?" if len(cells) < width else "Do its numbers hold commas?"
                raise LogError(f"{path}, line {line}: {len(cells)} cells under a header of {width}. {cause}")
            yield line, cells
    except csv.Error as error:
        raise LogError(f"{path}, line {header_line + reader.line_num}: {error}.") from None


class _Numbers:
    """Reads cells, and holds the whole file to one decimal mark."""

    def __init__(self, path: Path, header: list[str], columns: list[int]) -> None:
        self._path, self._header, self._columns = path, header, columns
        self._first_with_mark: dict[str, tuple[int, str]] = {}

    def table(self, rows: Iterator[tuple[int, list[str]]]) -> tuple[Array, Array]:
        """Line numbers (rows,) and values (rows, columns), with NaN for what is missing."""
        lines, values = array("d"), array("d")
        for line, row in rows:
            cells = [row[column] for column in self._columns]
            self._check_marks(line, cells)
            try:
                values.extend([float(cell) for cell in cells])
            except ValueError:
                values.extend([self._number(line, column, row[column]) for column in self._columns])
            lines.append(line)
        if not lines:
            raise LogError(f"{self._path}: no rows under the header.")
        return np.array(lines), np.array(values).reshape(len(lines), -1)

    def _check_marks(self, line: int, cells: list[str]) -> None:
        text = "".join(cells)
        for mark in ".,":
            if mark not in self._first_with_mark and mark in text:
                self._first_with_mark[mark] = (line, next(cell for cell in cells if mark in cell))
        if len(self._first_with_mark) == 2:
            point, comma = (self._first_with_mark[mark] for mark in ".,")
            raise LogError(
                f"{self._path}: line {point[0]} has {point[1]!r} and line {comma[0]} has {comma[1]!r}, so "
                "the decimal mark is ambiguous. Use one mark, and no thousands separators."
            )

    def _number(self, line: int, column: int, cell: str) -> float:
        if cell.strip().lower() in _MISSING:
            return math.nan
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            place = f"{self._path}, line {line}, column {self._header[column]!r}"
            raise LogError(f"{place}: {cell[:40]!r} is not a number.") from None


def _check_times(path: Path, lines: Array, times: Array) -> None:
    if not (usable := np.abs(times) < 1e11).all():
        row = np.argmin(usable)
        raise LogError(f"{path}, line {lines[row]:.0f}: the time is {times[row]:g}, not one in seconds.")
    if (backwards := np.diff(times) < 0).any():
        row = np.argmax(backwards) + 1
        raise LogError(
            f"{path}, line {lines[row]:.0f}: time runs backwards, from {times[row - 1]} to {times[row]}."
        )
