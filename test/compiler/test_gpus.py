"""What is said and chosen for each kind of machine, and `pose_sim doctor` on this one."""

import logging

import pytest
from compiler.variants import simulator

from pose_sim import ConfigError, DeviceError
from pose_sim.cli import doctor, main
from pose_sim.compiler import gpus, kernels, runtime
from pose_sim.compiler.gpus import Gpu, Survey
from pose_sim.compiler.target import Target
from pose_sim.compiler.worker import Worker
from pose_sim.simulator.options import CUDA_FROM_WORLDS, choose_target

PASCAL, AMPERE, HOPPER = Gpu("cuda:0", "GTX 1080", 61), Gpu("cuda:1", "A100", 80), Gpu("cuda:2", "H100", 90)
MIXED = Survey((13, 0), (13, 0), [75, 80, 90], [PASCAL, AMPERE, HOPPER, Gpu("cuda:3", "Next", 130)])


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (
            MIXED._replace(driver=(12, 4), gpus=[]),
            r"offers CUDA 12.4, and Warp needs CUDA 13 \(R580 or later\)",
        ),
        (MIXED._replace(gpus=[PASCAL]), "GTX 1080, is sm_61, and Warp needs sm_75 or later"),
        (MIXED._replace(gpus=[]), "shows no GPU"),
    ],
)
def test_auto_says_why_it_stays_on_the_cpu_and_cuda_is_refused_for_that(machine, cause, monkeypatch, caplog):
    monkeypatch.setattr(gpus, "survey", lambda: machine)
    with caplog.at_level(logging.WARNING):
        assert choose_target("auto", "float32", CUDA_FROM_WORLDS).device == "cpu"
    with pytest.raises(DeviceError, match=cause):
        choose_target("cuda", "float32", 1)

    assert caplog.messages == [f"The worlds run on the CPU. {machine.obstacles[0]}"]


def test_a_machine_without_a_driver_hears_nothing_of_it(monkeypatch, caplog):
    monkeypatch.setattr(gpus, "survey", lambda: MIXED._replace(driver=None, gpus=[]))

    assert choose_target("auto", "float32", CUDA_FROM_WORLDS).device == "cpu"
    assert not caplog.messages


def test_a_gpu_is_chosen_once_by_its_number(monkeypatch):
    monkeypatch.setattr(gpus, "survey", lambda: MIXED)
    chosen = [choose_target(name, "float32", CUDA_FROM_WORLDS).device for name in ("auto", "cuda", "cuda:2")]

    assert chosen == ["cuda:1", "cuda:1", "cuda:2"]
    for name, error, cause in [
        ("cuda:0", DeviceError, "sm_61"),
        ("cuda:4", DeviceError, "only cuda:0, cuda:1, cuda:2, cuda:3"),
        ("cuda:x", ConfigError, "Did you mean 'cuda'"),
    ]:
        with pytest.raises(error, match=cause):
            choose_target(name, "float32", 1)


def test_each_kind_of_card_gets_its_own_binary_under_the_name_that_warp_loads(tmp_path):
    machines = [MIXED.build_for(f"cuda:{number}") for number in (1, 2, 3)]
    _, source = kernels.generate(
        simulator("plain")._batch.engine.routine, Target.choose("cuda", "float32", 1)
    )
    worker = Worker()
    for machine in machines:
        (tmp_path / machine).mkdir()
        (tmp_path / machine / runtime.SOURCE).write_text(source)
        worker.build(tmp_path / machine, machine)

    assert machines == ["sm_80", "sm_90", "compute_90"]
    binaries = [path.suffixes for machine in machines for path in (tmp_path / machine).glob("*.sm*")]
    assert binaries == [[".sm80", ".cubin"], [".sm90", ".cubin"], [".sm90", ".ptx"]]


def test_the_doctor_checks_this_machine_with_and_without_contact(capsys):
    assert main(["doctor"]) == 0

    said = capsys.readouterr().out
    assert said.count("agrees to") == 2 * (1 + len(gpus.survey().usable))
    assert all(word in said for word in ("ROS 2", "vectors of", "Contact", *gpus.survey().obstacles))


@pytest.mark.parametrize(("gravity", "verdict", "status"), [(-9.81, "agrees to", 0), (-20, "IS WRONG by", 1)])
def test_the_doctor_tells_a_gpu_that_is_right_from_one_that_is_not(
    gravity, verdict, status, monkeypatch, capsys
):
    """The card's layout is played by the CPU, and its fault by another gravity."""
    real, choose = doctor.Simulator, Target.choose

    def on_the_card(robot, config, device, **options):
        return real(
            robot, config if device == "cpu" else {"gravity": [0, 0, gravity]}, device=device, **options
        )

    def target(device, precision, worlds):
        return choose(device, precision, worlds) if device == "cpu" else Target(precision, coalesced=True)

    monkeypatch.setattr(gpus, "survey", lambda: MIXED._replace(gpus=[PASCAL, HOPPER]))
    monkeypatch.setattr(Target, "choose", target)
    monkeypatch.setattr(doctor, "Simulator", on_the_card)
    monkeypatch.setattr(doctor, "_SCENES", {"Free space": {}})
    monkeypatch.setitem(doctor._WORLDS, "cuda", 8)

    assert main(["doctor"]) == status
    said = capsys.readouterr().out.splitlines()
    assert "GPU     cuda:2, H100, sm_90" in said
    assert said[-1].startswith("  cuda:2") and verdict in said[-1]
