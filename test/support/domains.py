"""DDS domains that no other test process on this machine is using."""

import fcntl
import os
import tempfile
from pathlib import Path

# Above 101, a domain's ports fall among those that Linux hands out to other programs.
DOMAINS = range(70, 102)


def claim_domain():
    """A domain that stays this process's own until it ends."""
    for domain in DOMAINS:
        path = Path(tempfile.gettempdir(), f"pose_sim-domain-{domain}.lock")
        lock = os.open(path, os.O_CREAT | os.O_RDONLY, 0o644)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
        else:
            return domain
    raise RuntimeError(f"All DDS domains in {DOMAINS} are taken by other test runs.")


def isolate_ros():
    """Keeps this process, and those it starts, off the network and away from other ROS processes."""
    for name in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(claim_domain())
