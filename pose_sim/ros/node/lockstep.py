"""Whether the last state has been answered by a command, so that the simulation may go on."""

import time


class Lockstep:
    """Only the loop's thread may change it. Stamps are in nanoseconds."""

    def __init__(self) -> None:
        self.engaged = False
        """From the first command on."""
        self.timeouts = 0
        self._asked_at: float | None = None
        """The steady time since which a state has had no answer."""
        self._stamp = -1
        self._is_repeat = False
        self._has_backlog = False
        """Whether answers to earlier states may still be on their way."""

    @property
    def waiting(self) -> bool:
        return self.engaged and self._asked_at is not None

    def ask(self, stamp: int) -> None:
        """A state is about to be published."""
        self._is_repeat, self._stamp = stamp == self._stamp, stamp
        self._has_backlog |= self._is_repeat or self._asked_at is not None
        self._asked_at = time.monotonic()

    def answer(self, stamp: int) -> bool:
        """Takes a command's stamp, and tells whether it ended a wait.

        An old stamp counts unless there is a backlog: a sender's own clock may be a tick behind the state.
        """
        self.engaged, was_waiting = True, self._asked_at is not None
        if stamp >= self._stamp and not self._is_repeat:
            self._has_backlog = False
        elif 0 < stamp < self._stamp and self._has_backlog:
            return False
        self._asked_at = None
        return was_waiting

    def wait_afresh(self) -> None:
        """Time that was spent paused does not count."""
        self._asked_at = self._asked_at and time.monotonic()

    def give_up_after(self, timeout: float) -> None:
        if timeout and self.engaged and self._asked_at and time.monotonic() - self._asked_at > timeout:
            self._asked_at, self._has_backlog = None, True
            self.timeouts += 1
