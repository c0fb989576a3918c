"""The kernel cache, between real processes."""

import os
import subprocess
import sys
import time

import pytest
from physics.robots import PENDULUM

from pose_sim.compiler import cache

SCRIPT = f"import pose_sim; sim = pose_sim.Simulator({PENDULUM!r}); sim.step(100); print(sim.positions[0, 0])"


def start(folder, script=SCRIPT, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"POSE_SIM_CACHE": str(folder)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, log = process.communicate(timeout=200)
    assert process.returncode == 0, log
    return float(output), "".join(line for line in log.splitlines() if not line.startswith("Warp CUDA"))


def test_racing_killed_and_damaged_builds_all_end_in_one_sound_entry(tmp_path):
    killed = start(tmp_path)
    while not list(tmp_path.glob("draft-*/*/kernel.py")):
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    killed.communicate()
    assert not list(tmp_path.glob("step_*"))

    first, second = map(finish, [start(tmp_path), start(tmp_path)])
    assert first == second == (first[0], "")
    (binary,) = tmp_path.glob("step_*/*.o")
    built = binary.stat().st_mtime_ns

    assert finish(start(tmp_path, WARP_CACHE_PATH=str(tmp_path / "warp"))) == first
    assert not list(tmp_path.glob("warp/**/*.o")), "Warp compiled it again, behind the cache's back."
    assert binary.stat().st_mtime_ns == built

    whole = binary.read_bytes()
    binary.write_bytes(whole[: len(whole) // 2])
    result, log = finish(start(tmp_path))
    assert result == first[0]
    assert "damaged" in log
    assert len(binary.read_bytes()) == len(whole)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    blocked = tmp_path / "file"  # Permissions would not stop root.
    blocked.touch()
    sag, log = finish(start(blocked / "cache", WARP_CACHE_PATH=str(blocked / "warp")))

    assert 0 < sag < 1e-3
    assert "POSE_SIM_CACHE" in log


def test_a_build_that_fails_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("POSE_SIM_CACHE", str(tmp_path))

    def build(folder):
        (folder / "half").touch()
        raise RuntimeError("the compiler gave up")

    with pytest.raises(RuntimeError, match="gave up"), cache.entry("key", build):
        pass
    assert not list(tmp_path.iterdir())


def test_the_entries_that_were_used_longest_ago_go_once_the_cache_is_full(tmp_path, monkeypatch):
    monkeypatch.setenv("POSE_SIM_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "LARGEST", 3500)
    (tmp_path / "not ours").mkdir()

    for name in "abcad":
        with cache.entry(cache.PREFIX + name, lambda folder: (folder / "kernel").write_bytes(bytes(1000))):
            time.sleep(0.02)  # Past the resolution of a file's time.

    assert {path.name for path in tmp_path.iterdir()} == {"not ours", "step_a", "step_c", "step_d"}
