"""The array of integers that tells a kernel where its memory is and what to do.

After these entries come two for each table, and then the streams. A table's are its first slot, or its
address if it is shared, and its number of rows.
"""

from enum import IntEnum


class Job(IntEnum):
    STEPS = 0
    TICK = 1
    """Steps taken before this launch."""
    NEXT_BLOCK = 2
    """On the host, threads take blocks from here until none is left."""
    BLOCKS = 3
    GRAIN = 4
    """How many they take at a time."""
    INPUTS = 5
    """Streams whose next row is copied into the world before its first step. A lone row is, before each."""
    OUTPUTS = 6
    """Streams that get a row after its last step, in the world's precision."""
    REPORTS = 7
    """Whether the last step of every row reports, and not only that of the launch."""
    MEMORY = 8
    """With none, the kernel only puts here the address at which the host can call it."""
    SLOTS = 9
    WORLDS = 10
    HISTORY = 11
    DEPTH = 12
    """Steps that the history holds: a power of two."""
    RESUMES = 13
    """Whether each block goes on from the step at which the same launch paused."""
    SUBSTEPS = 14
    """The steps that a row of the streams lasts."""
    FIRST = 15
    """The steps of the streams that earlier launches took."""
    TABLES = 16


class Stream(IntEnum):
    """The entries of an array with rows. Strides are in elements, and zero repeats a row."""

    ADDRESS = 0
    WORLD_STRIDE = 1
    STEP_STRIDE = 2
    COLUMN_STRIDE = 3
    SLOT = 4
    COLUMNS = 5
    ITEM = 6
    """The bytes of an element: 4 or 8."""
