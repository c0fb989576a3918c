"""A search builds many simulators, whose warnings are repeats, or about values that it will not keep."""

from collections.abc import Iterator
from contextlib import contextmanager

from pose_sim.simulator.readings import logger


@contextmanager
def quiet_simulators() -> Iterator[None]:
    disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = disabled
