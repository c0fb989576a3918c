"""Ctrl-C, and limits on memory, in real processes."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from physics.robots import PENDULUM
from physics.trees import random_parts, urdf


def start(script, **environment):
    heard = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    return subprocess.Popen(
        [sys.executable, "-u", "-c", heard + script],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def read_until(process, text):
    assert any(text in line for line in process.stdout), f"It ended without saying {text!r}."


@pytest.mark.parametrize("worlds", [1, 64])
def test_ctrl_c_ends_endless_steps_with_the_time_true_to_the_state(worlds):
    process = start(f"""
import os, threading, pose_sim
config = {{"gravity": [0, 0, 0], "joints": {{"pivot": {{"stiffness": 0}}}}}}
sim = pose_sim.Simulator({PENDULUM!r}, config, worlds={worlds}, threads=2)
sim.step(0)
sim.set_state([0.0], [1.0])
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    sim.step(10**15)
except KeyboardInterrupt:
    print(sim.time, sim.positions.min(), sim.positions.max())
""")
    try:
        time, *angles = map(float, process.communicate(timeout=90)[0].splitlines()[-1].split())
    finally:
        process.kill()

    assert time > 0
    assert angles == pytest.approx([time, time], abs=2e-4)  # A fifth of a step.


def test_a_long_compile_says_so_and_ctrl_c_ends_it_unfinished(tmp_path):
    (tmp_path / "chain.urdf").write_text(urdf(random_parts(0, ("revolute",) * 40, chain=True)))
    script = f"import pose_sim; pose_sim.Simulator({str(tmp_path / 'chain.urdf')!r}).step()"
    with start(script, POSE_SIM_CACHE=str(tmp_path / "cache")) as process:
        read_until(process, "Compiling the step of random")
        while not (compilers := psutil.Process(process.pid).children()):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        read_until(process, "KeyboardInterrupt")

    assert not psutil.wait_procs(compilers, timeout=60)[1]
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("work", ["worlds=3_000_000)", "worlds=1000).rollout(numpy.zeros((10**5, dofs)))"])
def test_a_limit_on_the_address_space_is_a_clear_error(work):
    process = start(f"""
import numpy, psutil, resource, pose_sim
dofs = pose_sim.Simulator("arm").num_dofs
pose_sim.Simulator("arm", worlds=2).step()
limit = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    pose_sim.Simulator("arm", {work}
except pose_sim.DeviceError as error:
    print(error)
""")

    assert "GB of memory" in process.communicate(timeout=200)[0]
    assert process.returncode == 0
