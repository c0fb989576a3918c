"""CSV as people save it gives the same log, or a message that names the place."""

import bz2
import csv
import gzip
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from calibration.hardware import ARM

from pose_sim import PoseSimError, read_log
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


def ramp(written):
    return "time,elbow/position\n" + "".join(f"{written(row / 100)},{row / 1000}\n" for row in range(200))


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
        CLEAN.replace(",,", ",nan,").replace(",", "  "),
        CLEAN.replace("\n0.02", '\n# a 5" bolt, loose\n0.02'),
        CLEAN.replace("1.5\n", "1.5,\n"),
        "Time,12/03/2026\n" + CLEAN,
        "% " + CLEAN,
        CLEAN.replace("time", "timestamp"),
        CLEAN.replace("/", "_"),
        re.sub(r"(?m)^([\d.]+)", r"\1 sec", CLEAN.replace("/", "_").replace("time", "Time")),
        CLEAN.replace("command", "command [rad]").replace("effort", "effort (N·m)"),
        CLEAN.replace("effort\n", "effort\n[s],[rad],[rad],[Nm]\n"),
        CLEAN.replace("time", "__time")
        .replace("elbow/command", "/arm/joint_commands/elbow/position")
        .replace(",elbow", ",/joint_states/elbow")
        .replace(",waist", ",/joint_states/waist"),
        gzip.compress(CLEAN.encode("utf-16")),
        bz2.compress(CLEAN.encode()),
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
            "'0.01' and line 2 has '1,500', so the decimal mark is ambiguous",
        ),
        (CLEAN.replace(".", ","), "line 2: 7 cells under a header of 4"),
        (CLEAN[:-8], "line 5: 2 cells .* cut short"),
        (CLEAN.replace("elbow/position", "elbw/position"), "'elbw/position' names no joint .* 'elbow'"),
        (CLEAN.replace("position", "postion"), "'elbow/postion' .* 'position'"),
        (CLEAN.replace("position", "command"), "'elbow/command' appears twice"),
        (CLEAN.replace("time", "time (min)"), "'min' is no unit for the column 'time"),
        (CLEAN.replace("effort", "effort [rad]"), "'rad' is no unit for the column 'waist/effort"),
        (CLEAN.replace("time", "Zeit"), "line 1: none of the columns 'Zeit', .* is 'time'"),
        ("time,q1,q2\n0,1,2\n", "none of the columns 'q1', 'q2' names a joint and a quantity"),
        (CLEAN.replace("0.27", "0.2\x007"), "line 4, .* is not a number"),
        (CLEAN.replace("0.51,,", "0.51,"), "line 3: 3 cells under a header of 4"),
        (b"PK\x03\x04\x14\x00", "a workbook"),
        (gzip.compress(CLEAN.encode())[:-12], "truncated or damaged"),
        (
            ramp(lambda time: round(time, 1)),
            "line 3: 179 of 200 samples have the time of another.* too coarse",
        ),
        (ramp(lambda time: round(time)), "197 of 200 samples .* too coarse"),
        (ramp(lambda time: 46000 + time / 86400), "in seconds, not days"),
        (CLEAN.split()[0], "no rows"),
        ("", "no header"),
        ("time,elbow/position\n" + "".join(f"{4 * row},0\n" for row in range(200)), "not milliseconds"),
    ],
)
def test_bad_input_is_named_with_its_place(read, saved, message):
    with pytest.raises(PoseSimError, match=message):
        read(saved)


def test_units_in_the_header_or_under_it_are_converted(read):
    names, units = ["time", "elbow/position", "elbow/velocity", "elbow/effort"], ["ms", "deg", "rpm", "mNm"]
    in_it = ",".join(f"{name} [{unit}]" for name, unit in zip(names, units, strict=True))
    for header in (in_it, ",".join(names) + "\n" + ",".join(units)):
        found = contents(read(header + "\n0,90,30,500\n10,45,60,250\n"))
        assert np.array(list(found.values())) == pytest.approx(
            np.array(
                [[[0, 0.01], values] for values in ([np.pi / 2, np.pi / 4], [np.pi, 2 * np.pi], [0.5, 0.25])]
            )
        )


def test_plotjuggler_numbers_a_controllers_commands_and_their_joints_are_recognised(read):
    header = "__time,/joint_states/header/stamp,/joint_states/elbow/position,/joint_states/waist/position,"
    header += "/arm/controller_state/reference/positions[0],/arm/controller_state/reference/positions[1]\n"
    rows = [f"{t},{t},{t / 2},{-t},,\n{t + 0.005},,,,{-t},{t / 2}\n" for t in np.arange(50) / 50]
    log = read(header + "".join(rows))
    assert log.signals["waist", "command"].values[-1] == -0.98
    assert log.signals["elbow", "command"].values[-1] == 0.49


def test_text_about_another_device_is_not_in_the_way(read):
    saved = "time,waist/command,shoulder/command,elbow/command,gripper/command\n0,1,1,1,open\n1,0,0,0,shut\n"
    assert list(read(saved).quantity("command")) == ["waist", "shoulder", "elbow"]


@pytest.mark.parametrize(
    "name", ["=CMD()", "@a", "-1+1", "'=a", "a;=b", "a\nb", "a\rb", " a", "/a/b", '肘 "q",;[m]']
)
def test_a_name_stays_text_in_a_spreadsheet_and_reads_back(read, name):
    escaped = "".join(f"&#{ord(letter)};" for letter in name)
    robot = load_model(ARM.read_text().replace('"elbow"', f'"{escaped}"'))
    (name,) = set(robot.joint) - {"waist", "shoulder"}
    log = read(CLEAN)
    log = replace(
        log, signals={(name if j == "elbow" else j, q): each for (j, q), each in log.signals.items()}
    )
    written = format_csv(log)
    cells = next(csv.reader(written.splitlines(keepends=True)))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert contents(read(written, robot)) == contents(log)


def test_a_log_that_the_first_release_wrote_opens_whole(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        'time,=a/command,"b,c/velocity_command",=a/position,d_position/effort\n'
        "1800000000.25,0.5,nan,1e-05,-2\n1800000000.5,nan,0.125,0.333333333333,0\n"
    )
    assert contents(read_log(path)) == {
        ("=a", "command"): ([0], [0.5]),
        ("b,c", "velocity_command"): ([0.25], [0.125]),
        ("=a", "position"): ([0, 0.25], [1e-5, 0.333333333333]),
        ("d_position", "effort"): ([0, 0.25], [-2, 0]),
    }


def test_of_rows_with_one_time_the_last_counts(read, caplog):
    log = read("time,elbow/command\n0,0.1\n1,0.2\n1,0.3\n")
    assert contents(log) == {("elbow", "command"): ([0, 1], [0.1, 0.3])}
    assert "line 4: 1 of 3 samples have the time of another" in caplog.text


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
    for _ in range(400):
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
    assert 0 < refused < 400
