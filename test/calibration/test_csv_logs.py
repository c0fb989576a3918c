"""CSV as people save it gives the same log, or a message that names the place."""

import random

import numpy as np
import pytest
from calibration.hardware import ARM

from pose_sim import PoseSimError
from pose_sim.model import load_model
from pose_sim.recordings.checks import for_robot
from pose_sim.recordings.csv_log import format_csv

CLEAN = """time,elbow/command,elbow/position,waist/effort
0,0.5,0.25,1.5
0.01,0.51,,-2.5e-1
0.02,0.52,0.27,NaN
0.035,0.53,0.28,3
"""


@pytest.fixture(scope="module")
def model():
    return load_model(ARM)


@pytest.fixture
def read(tmp_path, model):
    def read(content, robot=model):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return for_robot(path, robot)

    return read


def contents(log):
    return {key: (signal.times.tolist(), signal.values.tolist()) for key, signal in log.signals.items()}


def quoted(text, mark="."):
    return "\n".join(
        ",".join(f'"{cell.replace(".", mark)}"' for cell in row.split(",")) for row in text.split()
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        ("Essai n° 3, time of day 10/11\n\n" + CLEAN).encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN,
        CLEAN.replace("time", "Time (s)").replace("command", "COMMAND").replace("/position", "/Position"),
        CLEAN.replace("NaN", "#N/A"),
        quoted(CLEAN),
        quoted(CLEAN, ","),
        CLEAN.replace("\n", ",warm\n").replace("effort,warm", "effort,elbow/temperature"),
    ],
)
def test_every_way_of_saving_gives_the_same_signals(read, saved):
    assert contents(read(saved)) == {
        ("elbow", "command"): ([0, 0.01, 0.02, 0.035], [0.5, 0.51, 0.52, 0.53]),
        ("elbow", "position"): ([0, 0.02, 0.035], [0.25, 0.27, 0.28]),
        ("waist", "effort"): ([0, 0.01, 0.035], [1.5, -0.25, 3]),
    }


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN.replace("0.02,", "0.005,"), "line 4: time runs backwards"),
        (CLEAN.replace("0.02,", ","), "line 4: the time is nan"),
        (CLEAN.replace("0.27", "15.5"), "line 4: elbow/position is 15.5, .* degrees"),
        (CLEAN.replace("0.53", "30.4"), "line 5: elbow/command is 30.4, .* degrees"),
        (CLEAN.replace("0.27", "soon"), "line 4, column 'elbow/position': 'soon' is not a number"),
        (CLEAN.replace("1.5", "inf"), "line 2: waist/effort is inf"),
        (
            CLEAN.replace(",", ";").replace("1.5", "1,500"),
            "'0.5' and line 2 has '1,500', so the decimal mark is ambiguous",
        ),
        (CLEAN.replace(".", ","), "line 2: 7 cells under a header of 4"),
        (CLEAN[:-8], "line 5: 2 cells .* cut short"),
        (CLEAN.replace("elbow/position", "elbw/position"), "'elbw/position' names no joint .* 'elbow'"),
        (CLEAN.replace("position", "postion"), "'elbow/postion' .* 'position'"),
        (CLEAN.replace("position", "command"), "'elbow/command' appears twice"),
        (CLEAN.replace("time", "time (ms)"), "no header.*in seconds"),
        (CLEAN.split()[0], "no rows"),
        ("", "no header"),
        ("time,elbow/position\n" + "".join(f"{4 * row},0\n" for row in range(200)), "not milliseconds"),
    ],
)
def test_bad_input_is_named_with_its_place(read, saved, message):
    with pytest.raises(PoseSimError, match=message):
        read(saved)


def test_of_rows_with_one_time_the_last_counts(read):
    log = read("time,elbow/command\n0,0.1\n1,0.2\n1,0.3\n")
    assert contents(log) == {("elbow", "command"): ([0, 1], [0.1, 0.3])}


def test_a_written_log_reads_back_with_its_unix_times(read):
    log = read(CLEAN.replace("\n0,", "\n1800000000,").replace("\n0.", "\n1800000000."))
    again = read(format_csv(log))
    assert again.origin == 1_800_000_000
    assert contents(again) == contents(log)


def test_a_continuous_joint_is_unwrapped_onto_the_turn_of_its_commands(read):
    wheel = load_model(ARM.read_text().replace('"waist" type="revolute"', '"waist" type="continuous"'))
    angles = 20 + np.arange(100) * 0.2
    rows = (
        f"{row / 10},{angle},{(angle + np.pi) % (2 * np.pi) - np.pi}\n" for row, angle in enumerate(angles)
    )
    log = read("time,waist/command,waist/position\n" + "".join(rows), wheel)
    assert log.signals["waist", "position"].values == pytest.approx(log.signals["waist", "command"].values)
    assert np.diff(log.signals["waist", "position"].values) == pytest.approx(0.2)


def test_mangled_files_are_read_or_refused(read):
    generator, refused = random.Random(0), 0
    pieces = [
        b"",
        b",",
        b";",
        b'"',
        b"\n",
        b"\x00",
        b"\xff\xfe",
        b"-",
        b"1e999",
        b"1e308",
        b"nan",
        b"/",
        b"time",
        b"9" * 400,
    ]
    for _ in range(1500):
        data = bytearray(CLEAN.encode())
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(data) + 1)
            data[start : start + generator.choice([0, 1, 3, 20])] = generator.choice(pieces)
        try:
            log = read(bytes(data))
        except PoseSimError:
            refused += 1
        else:
            for signal in log.signals.values():
                assert np.isfinite(signal.values).all()
                assert (np.diff(signal.times) > 0).all()
    assert 0 < refused < 1500
