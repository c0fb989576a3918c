"""The kernels that move and check arrays on a device. Importing this imports Warp: see `transfers`."""

from typing import Any, no_type_check

import warp as wp

wp.set_module_options({"enable_backward": False})


@wp.kernel
@no_type_check
def put(slots: wp.array2d(dtype=Any), rows: wp.array2d(dtype=Any), worlds: wp.array(dtype=wp.bool)):
    """An empty mask stands for all worlds."""
    slot, world = wp.tid()
    if worlds.shape[0] > 0:  # noqa: SIM102  Warp would work out both sides of an `and`.
        if not worlds[world]:
            return
    slots[slot, world] = slots.dtype(rows[world, slot])


@wp.kernel
@no_type_check
def find_beyond(values: wp.array3d(dtype=Any), limit: wp.float64, found: wp.array(dtype=wp.int32)):
    """What is no number is beyond any limit."""
    i, j, k = wp.tid()
    if not wp.abs(wp.float64(values[i, j, k])) <= limit:
        found[0] = 1


for _own in (wp.float32, wp.float64):
    wp.overload(find_beyond, {"values": wp.array3d(dtype=_own)})
    for _given in (wp.float32, wp.float64):
        wp.overload(put, {"slots": wp.array2d(dtype=_own), "rows": wp.array2d(dtype=_given)})
