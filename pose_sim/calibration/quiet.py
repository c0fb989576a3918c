"""A search builds many simulators, whose warnings are repeats, or about values that it will not keep."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pose_sim.simulator import Simulator


@contextmanager
def quiet_simulators() -> Iterator[None]:
    logger = logging.getLogger(Simulator.__module__)
    disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = disabled
