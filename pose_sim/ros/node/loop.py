"""The one thread that owns the simulator and the clock. Everyone else leaves it jobs."""

import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pose_sim.control.commander import Commander
from pose_sim.control.links import Config
from pose_sim.errors import CommandError, PoseSimError
from pose_sim.ros.node.clock import Clock, Pace
from pose_sim.ros.node.lockstep import Lockstep
from pose_sim.ros.node.mailbox import Mailbox

__all__ = ["Job", "Loop", "Pace"]

logger = logging.getLogger(__name__)

Job = Callable[[], object]
Result = TypeVar("Result")

MAILBOX_SIZE = 1024
LONGEST_TICK = 0.01
LONGEST_CATCH_UP = 0.25
"""Seconds. After a longer stall the lost time is given up, rather than replayed at full speed."""

_SHORT_MAILBOX = 64
_NEVER = 1e15  # Steps.
_LOCKSTEP_REPEAT = 0.5  # Seconds between copies of a paused state, each of which a controller may answer.


@dataclass(frozen=True)
class _Periodic:
    rate: float
    job: Job
    needed: Callable[[], bool]


class Loop:
    """Steps in ticks. A tick is simulated once its time has passed, so a job acts when it was posted."""

    def __init__(self, commander: Commander, pace: Pace) -> None:
        self.commander, self.pace, self.paused = commander, pace, pace.start_paused
        self.on_tick: list[Job] = []
        self.on_publish: list[Job] = []
        self.on_reset: list[Job] = []
        self.on_shutdown: list[Job] = []
        self.overruns = 0
        """How often time was given up."""
        self.lockstep = Lockstep()
        self.failure: BaseException | None = None
        """What ended the thread, if it was not told to stop."""

        self._time_step = commander.sim.time_step
        self._clock = Clock(simulated_stamps=pace.publish_clock)
        self._mailbox: Mailbox[tuple[float, Job]] = Mailbox()
        self._periodic: list[_Periodic] = []
        self._posted = 0.0
        self._tick_step = self._state_step = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulation", daemon=True)
        self._changes: queue.Queue[tuple[Job, Job, Future[None]]] = queue.Queue(MAILBOX_SIZE)
        commander.when_compiled = self.when_compiled
        commander.prepare()

    def start(self) -> None:
        self._thread.start()
        # A daemon, so that a compilation in progress does not hold up the exit.
        threading.Thread(target=self._compile, name="compiler", daemon=True).start()

    def stop(self) -> None:
        """Ends the thread, after the jobs that were posted and the `on_shutdown` observers."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    @property
    def ended(self) -> bool:
        return self._stopping.is_set()

    @property
    def compiling(self) -> bool:
        return bool(self._changes.unfinished_tasks)

    def every(self, rate: float, job: Job, needed: Callable[[], bool] = lambda: True) -> None:
        """Has the loop's thread run the job at this rate of simulation time, while it is needed."""
        self._periodic = [*self._periodic, _Periodic(rate, job, needed)]

    def wait_for_room(self) -> bool:
        """Holds a command back until the mailbox is short, so that services stay quick. False at the end."""
        while len(self._mailbox) >= _SHORT_MAILBOX and not self._stopping.wait(0.002):
            pass
        return not self.ended

    def post(self, job: Job, age: float = 0.0) -> None:
        """Has the loop's thread run the job, which stems from `age` seconds ago."""
        if self.ended:
            raise CommandError("The simulation has ended.")
        if len(self._mailbox) >= MAILBOX_SIZE:
            raise CommandError(f"The limit of {MAILBOX_SIZE} waiting commands has been reached.")
        self._mailbox.put((time.monotonic() - age, job))

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()

        def run() -> None:
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        self.post(run)
        return future

    def call(self, job: Callable[[], Result]) -> Result:
        """Waits for the job's result. Not for the loop's own thread."""
        return self.wait(self.submit(job))

    def wait(self, future: Future[Result]) -> Result:
        """Its result, unless the loop ends first. Not for the loop's own thread."""
        while self._thread.is_alive():
            with contextlib.suppress(TimeoutError):
                return future.result(timeout=0.1)
        if future.done():
            return future.result()
        raise CommandError("The simulation has ended.")

    def when_compiled(self, prepare: Job, then: Job) -> Future[None]:
        """Compiles, by calling `prepare`, while stepping goes on, then has the loop's thread run `then`."""
        done: Future[None] = Future()
        try:
            self._changes.put_nowait((prepare, then, done))
        except queue.Full:
            raise CommandError(f"The limit of {MAILBOX_SIZE} waiting changes has been reached.") from None
        return done

    def configure(self, config: Config) -> None:
        """Changes settings, and waits until they are in force. Not for the loop's own thread."""
        commander = self.commander
        self.wait(
            self.when_compiled(partial(commander.sim.prepare, config), partial(commander.configure, config))
        )

    def step(self, count: int) -> None:
        """Takes steps by hand, and waits until their state is published. Not for the loop's own thread."""
        # For the run to repeat exactly, whatever came before must have acted, however long it compiles.
        self.call(lambda: None)
        while self.compiling and not self._stopping.wait(0.005):
            pass
        self.call(partial(self._step_by_hand, count))

    # The rest is for the loop's own thread.

    def pause(self) -> None:
        self.paused = True
        self.set_pace(self.pace)

    def resume(self) -> None:
        self.paused = False
        self.set_pace(self.pace)

    def reset(self) -> None:
        self.commander.reset()
        _notify(self.on_reset)
        self._publish()

    def answer(self, stamp: int) -> bool:
        """Notes a controller's command, before it is applied. True if the loop was waiting for it."""
        return self.pace.lockstep and self.lockstep.answer(stamp)

    def set_pace(self, pace: Pace) -> None:
        self.pace = pace
        self.lockstep.engaged &= pace.lockstep
        self.lockstep.wait_afresh()
        self._clock.anchor(self.commander.time, 0.0 if self.paused else pace.real_time_factor)
        self._steps_per_tick = max(round(LONGEST_TICK / self._time_step), 1)
        self._idle_tick = self._idle_state = time.monotonic()
        self._plan_tick()

    def stamp(self) -> int:
        return self._clock.stamp(self.commander.time)

    def time_of(self, stamp: int) -> float:
        """The simulation time of a stamp in nanoseconds. Zero is when the running job was posted."""
        now = self.commander.time
        if self.lockstep.engaged and not (stamp and self.pace.publish_clock):
            return now  # The wall clock would make every run differ.
        return self._clock.time_of(stamp, now) if stamp else self._clock.simulation_time(self._posted, now)

    def _run(self) -> None:
        try:
            self.set_pace(self.pace)
            self._publish()
            while self._mailbox or not self.ended:
                self._turn()
        except BaseException as error:
            self.failure = error
        finally:
            self._stopping.set()
            _notify(self.on_shutdown)

    def _turn(self) -> None:
        """Waits for the next job or tick, and does it."""
        wait = self._next_tick() - time.monotonic()
        if (posted := self._mailbox.get(min(wait, 0.1))) is None:
            if wait < 0.1:
                self._tick()
            return
        self._posted, job = posted
        while self._clock.paced and not self._is_held and self._next_tick() <= self._posted:
            self._tick()
        reached = math.floor(self.time_of(0) / self._time_step + 1e-6)
        self.commander.advance(min(reached, self._tick_step - 1) - self.commander.steps)
        job()
        if self._tick_step > self.commander.steps + 1:  # The job may have started a goal.
            self._tick_step = min([self._tick_step, *self._periodic_steps()])
        if not self._clock.paced and self._next_tick() <= time.monotonic():
            self._tick()  # No stream of jobs may keep the states from coming.

    @property
    def _is_held(self) -> bool:
        """In lockstep, a change acts at the state at which it was asked for, however long it compiles."""
        return self.paused or self.lockstep.waiting or (self.lockstep.engaged and self.compiling)

    def _next_tick(self) -> float:
        """The steady time at which it is due."""
        if self._is_held:
            return self._idle_tick
        return self._clock.due(self._tick_step * self._time_step) if self._clock.paced else 0.0

    def _tick(self) -> None:
        if self._is_held:
            self._idle()
            return
        if self._clock.paced and time.monotonic() - self._next_tick() > LONGEST_CATCH_UP:
            self.overruns += not self.lockstep.engaged
            self._clock.anchor(self._tick_step * self._time_step, self.pace.real_time_factor)
        self._advance(self._tick_step)

    def _advance(self, step: int) -> None:
        self.commander.advance(step - self.commander.steps)
        for each in self._periodic:
            if self._step_after(step - 1, each.rate) == step and each.needed():
                each.job()
        _notify(self.on_tick)
        if step == self._state_step:
            self._publish()
        self._plan_tick()

    def _publish(self) -> None:
        self.lockstep.ask(self.stamp())
        _notify(self.on_publish)
        if self.pace.lockstep:
            now = time.monotonic()
            self._idle_tick, self._idle_state = now + LONGEST_TICK, now + _LOCKSTEP_REPEAT

    def _plan_tick(self) -> None:
        steps = self.commander.steps
        self._state_step = self._step_after(steps, self.pace.publish_rate)
        self._tick_step = min(self._state_step, steps + self._steps_per_tick)
        if self._tick_step > steps + 1:
            self._tick_step = min([self._tick_step, *self._periodic_steps()])

    def _periodic_steps(self) -> list[int]:
        return [self._step_after(self.commander.steps, each.rate) for each in self._periodic if each.needed()]

    def _step_after(self, step: int, rate: float) -> int:
        """The next step that ends a period of this rate. No period is shorter than a step."""
        period = max(1 / max(rate * self._time_step, 1 / _NEVER), 1.0)
        return math.ceil((math.floor((step + 1e-6) / period) + 1) * period - 1e-6)

    def _idle(self) -> None:
        """Goals can still be cancelled. While paused, a late subscriber still gets the state."""
        now = time.monotonic()
        self._idle_tick = now + LONGEST_TICK
        _notify(self.on_tick)
        if not self.paused:
            self.lockstep.give_up_after(self.pace.lockstep_timeout)
        elif now >= self._idle_state and not self.lockstep.engaged:
            self._idle_state = max(self._idle_state + 1 / self.pace.publish_rate, now)
            self._publish()

    def _step_by_hand(self, count: int) -> None:
        if not self.paused:
            raise CommandError("The simulation is running. Pause it first.")
        end, published = self.commander.steps + count, False
        while self.commander.steps < end and not self.ended:
            published = self._state_step == min(self._tick_step, end)
            self._advance(min(self._tick_step, end))
        if not published:
            self._publish()

    def _compile(self) -> None:
        while True:
            prepare, then, done = self._changes.get()
            try:
                prepare()
                self.call(then)
                done.set_result(None)
            except Exception as error:
                if not self.ended:
                    logger.error(
                        "A change was not made: %s", error, exc_info=not isinstance(error, PoseSimError)
                    )
                done.set_exception(error)
            finally:
                self._changes.task_done()


def _notify(observers: list[Job]) -> None:
    for observer in observers:
        observer()
