"""Compiled kernels on disk. An entry appears whole or not at all, and is checked before it is used."""

import contextlib
import hashlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pose_sim.paths import cache_directory

logger = logging.getLogger(__name__)

PREFIX = "step_"
"""Of the entries' names."""
LARGEST = 256 << 20
"""Bytes, beyond which the entries that were used longest ago are removed."""

_CHECKSUM = "sha256"
_ABANDONED = 24 * 3600.0


@contextlib.contextmanager
def entry(key: str, build: Callable[[Path], None]) -> Iterator[Path]:
    """A folder with what `build` writes for this key, from the cache if it is there and intact.

    Each process builds in a folder of its own and renames it when done, so there is no lock for a
    killed one to leave behind. Of two that race, the second discards its copy.
    """
    final = cache_directory() / key
    if _is_intact(final):
        with contextlib.suppress(OSError):
            os.utime(final)
        yield final
        return
    with _scratch() as scratch:
        draft = Path(scratch) / key
        draft.mkdir()
        build(draft)
        (draft / _CHECKSUM).write_text(_checksum(draft))
        yield draft
        with contextlib.suppress(OSError):
            if os.path.lexists(final) and not _is_intact(final):
                logger.warning("The cached kernel %s was damaged, and has been compiled again.", final)
                shutil.move(final, Path(scratch) / "damaged")
            draft.rename(final)
    _trim()


def _scratch() -> tempfile.TemporaryDirectory[str]:
    try:
        cache_directory().mkdir(parents=True, exist_ok=True)
        _sweep()
        return tempfile.TemporaryDirectory(prefix="draft-", dir=cache_directory(), ignore_cleanup_errors=True)
    except OSError as error:
        logger.warning(
            "Kernels cannot be kept in %s (%s), so each start compiles them. "
            "Set POSE_SIM_CACHE to a writable folder.",
            cache_directory(),
            error.strerror,
        )
        return tempfile.TemporaryDirectory(prefix="pose_sim-", ignore_cleanup_errors=True)


def _sweep() -> None:
    """Remove what killed processes left."""
    for draft in cache_directory().glob("draft-*"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED:
                shutil.rmtree(draft)


def _trim() -> None:
    entries = []
    for folder in cache_directory().glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):  # Another process may be trimming too.
            size = sum(file.stat().st_size for file in folder.iterdir())
            entries.append((folder.stat().st_mtime, size, folder))
    total = 0
    for rank, (_, size, folder) in enumerate(sorted(entries, reverse=True)):
        total += size
        if total > LARGEST and rank:
            shutil.rmtree(folder, ignore_errors=True)


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256(folder.name.encode())
    for path in sorted(folder.iterdir()):
        if path.name != _CHECKSUM:
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder).encode()
    except OSError:
        return False
