"""Stand-in hardware that shares no code with the simulator: Pinocchio under a sampled PD loop.

Run as a script, it writes the example recordings.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pinocchio

import pose_sim

EXAMPLE = Path(__file__).parents[2] / "examples" / "recording"
ARM = EXAMPLE / "arm.urdf"
JOINTS = ("waist", "shoulder", "elbow")
TYPICAL = {
    "stiffness": [300, 400, 150],
    "damping": [20, 25, 8],
    "armature": [0.15, 0.2, 0.06],
    "passive_damping": [1.0, 1.2, 0.5],
    "friction": [0.8, 1.2, 0.4],
}

_STEP = 2e-4
_CREEP = 0.005  # rad/s. Its friction is a steep tanh, where the simulator's sticks.


@dataclass
class Hardware:
    values: dict
    """For each of TYPICAL, one value per joint."""
    urdf: Path = ARM
    rate: float = 500.0
    delay: float = 0.012
    feedforward: bool = False
    stepwise: bool = False
    """Whether the loop gets only the logged commands, and holds each until the next."""
    payload: float = 0.0
    """In kg, 0.3 m along the last link."""
    flaws: float = 0.0
    """At 1, masses are off by 3%, their centres by 3 mm and inertias by 20%, and its gears ripple."""
    coupling: dict | None = None
    """A transmission: its matrix over all joints, and its motors' armature, passive_damping and friction."""
    stribeck: tuple = (1.0, 1.0)
    """Friction at rest over that in motion, and the speed of the change."""
    noise: dict = field(default_factory=lambda: {"position": 5e-5, "velocity": 5e-3, "effort": 0.05})

    @staticmethod
    def drawn(seed, **changes):
        """The example arm, with values within a factor of 1.6 of typical ones."""
        random = np.random.default_rng(seed)
        return Hardware(
            {key: row * 1.6 ** random.uniform(-1, 1, 3) for key, row in TYPICAL.items()}, **changes
        )

    def config(self):
        """The same robot, as the simulator is told it."""
        names = pinocchio.buildModelFromUrdf(str(self.urdf)).names[1:]
        loop = {"mode": "explicit", "rate": self.rate, "velocity_feedforward": self.feedforward}
        joints = {
            name: {key: float(row[dof]) for key, row in self.values.items()} for dof, name in enumerate(names)
        }
        # The simulator's loop sees the target of the end of a step.
        return {"controller": {**loop, "delay": self.delay + 0.001}, "joints": joints}

    def record(self, seed, seconds=10.0, rate=250.0, size=0.3, centre=0.0):
        """Columns by name, for a sum of sines that starts from rest."""
        model = pinocchio.buildModelFromUrdf(str(self.urdf))
        load = pinocchio.Inertia(self.payload, np.array([0.3, 0, 0]), np.zeros((3, 3)))
        model.inertias[model.njoints - 1] += load
        self._misstate(model, np.random.default_rng([seed, 1]))
        random = np.random.default_rng(seed)
        times = np.arange(round(seconds * rate) + 1) / rate
        tones = np.array([0.2, 0.55, 1.3]) * random.uniform(0.8, 1.2, (model.nv, 3))
        phases = random.random(tones.shape)

        def command(at):
            waves = np.sin(2 * np.pi * (at[:, None, None] * tones + phases)) @ [2.0, 0.8, 0.25]
            return centre + size * waves * np.sin(np.pi / 2 * np.clip(at, 0, 1))[:, None] ** 2

        states = self._run(model, command, seconds, rate)[np.round(times / _STEP).astype(int)]
        tables = {"command": command(times)}
        for quantity, table in zip(
            ("position", "velocity", "effort"), states.transpose(1, 0, 2), strict=True
        ):
            tables[quantity] = table + self.noise[quantity] * random.standard_normal(table.shape)
        columns = {
            f"{joint}/{name}": table[:, dof]
            for name, table in tables.items()
            for dof, joint in enumerate(model.names[1:])
        }
        return {"time": times, **columns}

    def _misstate(self, model, random):
        for index in range(1, model.njoints):
            own, errors = model.inertias[index], self.flaws * random.standard_normal(5)
            model.inertias[index] = pinocchio.Inertia(
                own.mass * np.exp(0.03 * errors[0]),
                own.lever + 0.003 * errors[1:4],
                own.inertia * np.exp(0.2 * errors[4]),
            )

    def _acceleration(self, model, data, q, v, effort):
        at_rest, speed = self.stribeck
        dry = self.values["friction"] * (1 + (at_rest - 1) * np.exp(-((v / speed) ** 2)))
        effort = effort - self.values["passive_damping"] * v - dry * np.tanh(v / _CREEP)
        if self.flaws:
            effort += 0.05 * self.flaws * np.sin(25 * q)
        if not (motors := self.coupling):
            return pinocchio.aba(model, data, q, v, effort)
        gearing = np.array(motors["matrix"], float)
        speeds = gearing @ v
        effort -= gearing.T @ (
            motors["passive_damping"] * speeds + motors["friction"] * np.tanh(speeds / _CREEP)
        )
        mass = pinocchio.crba(model, data, q) + gearing.T * motors["armature"] @ gearing
        return np.linalg.solve(mass, effort - pinocchio.nle(model, data, q, v))

    def _run(self, model, command, seconds, log_rate):
        stiffness, damping, model.armature = (np.array(self.values[key], float) for key in list(TYPICAL)[:3])
        data, period = model.createData(), round(1 / self.rate / _STEP)
        states = np.empty((round(seconds / _STEP) + 1, 3, model.nv))
        sent = np.arange(0, len(states), period) * _STEP - self.delay
        targets = command(np.floor(sent * log_rate + 1e-9) / log_rate if self.stepwise else sent)
        speeds = self.feedforward * (command(sent + 1e-6) - command(sent - 1e-6)) / 2e-6
        q, v = targets[0].copy(), np.zeros(model.nv)
        for step in range(len(states)):
            if step % period == 0:
                effort = stiffness * (targets[step // period] - q) + damping * (speeds[step // period] - v)
                effort = np.clip(effort, -model.effortLimit, model.effortLimit)
            states[step] = q, v, effort
            change = _STEP * self._acceleration(model, data, q, v, effort)
            q, v = q + _STEP * (v + change / 2), v + change
        return states


def misses(seed, *dropped, seconds=10.0):
    """For an arm that its model does not quite describe: each fitted value's error, and its uncertainty."""
    random = np.random.default_rng(seed)
    loop = {
        "rate": random.choice([250, 500, 1000]),
        "delay": random.uniform(0.004, 0.03),
        "feedforward": seed % 3 == 0,
    }
    hardware = Hardware.drawn(seed, flaws=1.0, **loop)
    columns = without(hardware.record(seed, seconds), *dropped)
    fitted = pose_sim.fit(ARM, [pose_sim.Log.from_arrays(columns.pop("time"), columns)])
    true = {
        f"joints.{joint}.{key}": row[dof]
        for key, row in hardware.values.items()
        for dof, joint in enumerate(JOINTS)
    }
    return {
        name: (fitted.values[name] / value - 1, fitted.uncertainty[name] / value)
        for name, value in (true | {"controller.delay": hardware.delay}).items()
        if name in fitted.values
    }


def write_csv(path, columns, digits="%.9g", title=""):
    header = title + ",".join(columns)
    np.savetxt(path, np.column_stack(list(columns.values())), digits, ",", header=header, comments="")
    return path


def read_csv(path, title=0):
    """`title` is the number of lines above the header."""
    names = path.read_text().splitlines()[title].split(",")
    return dict(zip(names, np.loadtxt(path, delimiter=",", skiprows=title + 1).T, strict=True))


def without(columns, *quantities):
    return {name: values for name, values in columns.items() if name.rpartition("/")[2] not in quantities}


if __name__ == "__main__":
    for name, seed, seconds in (("run1", 1, 10.0), ("run2", 2, 6.0)):
        columns = without(Hardware(TYPICAL).record(seed, seconds, rate=100.0), "velocity")
        digits = ["%.2f"] + ["%.6f"] * 3 + ["%.5f"] * 3 + ["%.2f"] * 3
        title = "Not a real robot: simulated with Pinocchio by test/calibration/hardware.py\n"
        write_csv(EXAMPLE / f"{name}.csv", columns, digits, title)
