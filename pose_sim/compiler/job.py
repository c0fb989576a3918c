"""The array of integers that tells a kernel where its memory is and what to do."""

from enum import IntEnum


class Job(IntEnum):
    MEMORY = 0
    HISTORY = 1
    DEPTH = 2
    """Steps that the history holds: a power of two."""
    WORLDS = 3
    FIRST_BLOCK = 4
    STEPS = 5
    TICK = 6
    """Steps taken before this launch."""
    INPUTS = 7
    """Tables whose next row is copied into the world before each step. They are float64."""
    OUTPUTS = 8
    """Tables that get a row after each step, in the world's precision."""
    TABLES = 9


class Table(IntEnum):
    """One table's entries in a job. Strides are in elements, and zero repeats a row."""

    ADDRESS = 0
    WORLD_STRIDE = 1
    STEP_STRIDE = 2
    COLUMN_STRIDE = 3
    SLOT = 4
    COLUMNS = 5
