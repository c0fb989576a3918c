"""The files that logs come in, and the serialised messages in those of a bag."""

from __future__ import annotations

import logging
import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import yaml
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from xopen import xopen

from pose_sim.model.text import similar_file
from pose_sim.recordings.log import LogError

logger = logging.getLogger(__name__)

_MCAP, _SQLITE, _ROS1 = b"\x89MCAP", b"SQLite format 3", b"#ROSBAG"
# The records that a file may end in, or before, without the loss of a message.
_NO_MESSAGES = (b"", b"\0", bytes([Opcode.MESSAGE_INDEX]), bytes([Opcode.METADATA]))
_JOURNALS = ("-wal", "-journal")  # Where a recorder that was killed leaves SQLite's last transactions.


class CutShortError(LogError):
    """A bag of which only the beginning can be read."""


class Stored(NamedTuple):
    topic: str
    type: str
    time: int
    """When the recorder got it, in nanoseconds."""
    data: bytes
    ros1_definition: str | None = None


@contextmanager
def opened(path: Path, what: str = "file") -> Iterator[BufferedReader]:
    """A file's content, through whichever compression it has."""
    try:
        with xopen(path.absolute(), "rb", threads=0) as stream:
            yield cast(BufferedReader, stream)
    except LogError:
        raise
    except FileNotFoundError:
        raise LogError(f"{path}: no such file.{similar_file(path)}") from None
    # Damage surfaces as whatever a decompressor, SQLite or a parser happens to raise.
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise LogError(f"{path}: cannot be read: {error.strerror}.") from None
        raise CutShortError(
            f"{path}: the {what} is truncated or damaged ({str(error) or 'it ends early'})"
        ) from None


def is_bag(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return path.is_dir()
    with opened(path) as stream:
        return stream.read(len(_SQLITE)).startswith((_MCAP, _SQLITE, _ROS1))


def stored_messages(path: Path, types: Collection[str]) -> Iterator[Stored]:
    """Those of some types, from a bag's folder or from one of its files."""
    listed, counts = _metadata(path)
    count, expected = 0, sum(number for kind, number in counts if kind in types)
    for file in (listed or _files_in(path)) if path.is_dir() else [path]:
        with opened(file, "bag") as stream:
            head = stream.peek(len(_SQLITE))
            read = _mcap if head.startswith(_MCAP) else _ros1 if head.startswith(_ROS1) else _sqlite
            for message in read(file, stream, types):
                count += 1
                yield message
    if count < expected and (path.is_dir() or listed == [path]):
        raise CutShortError(f"{path}: the bag is truncated: it has {count} of its {expected} joint messages")


def _metadata(path: Path) -> tuple[list[Path], list[tuple[str, int]]]:
    """The files that a bag lists, unless they have been renamed, and each topic's type and count."""
    folder = path if path.is_dir() else path.parent
    # A recorder writes it last, so one that was killed leaves none, or a part.
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        bag = yaml.safe_load((folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        files = [folder / Path(name).name for name in bag["relative_file_paths"]]
        topics = bag["topics_with_message_count"]
        counts = [(str(each["topic_metadata"]["type"]), int(each["message_count"])) for each in topics]
        return files if all(map(Path.exists, files)) else [], counts
    return [], []


def _files_in(folder: Path) -> list[Path]:
    """Those of one recording, in order. Playing a compressed bag leaves a plain copy of each beside it."""
    found = [file for file in sorted(folder.iterdir()) if file.is_file() and is_bag(file)]
    files = [file for file in found if file.with_suffix("") not in found[: found.index(file)]]
    if len(files) == 1:
        return files
    parts = [re.fullmatch(r"(.*)_(\d+)\.[^_]*", file.name) for file in files]
    if not files or not all(parts) or len({part[1] for part in parts if part}) > 1:
        held = (
            f"several recordings: {', '.join(file.name for file in files)}. Name one" if files else "no bag"
        )
        raise LogError(f"{folder}: the folder holds {held}.")
    return sorted(files, key=lambda file: int(re.findall(r"_(\d+)\.", file.name)[-1]))


def _mcap(path: Path, stream: BufferedReader, types: Collection[str]) -> Iterator[Stored]:
    """From front to back, since the index is written only when a recorder stops cleanly."""
    schemas: dict[int, Schema] = {}
    channels: dict[int, Channel] = {}
    records, coming = StreamReader(stream, emit_chunks=True).records, b"the header"
    while coming != bytes([Opcode.DATA_END]):
        try:
            outer = next(records)
        except Exception:
            if coming not in _NO_MESSAGES or stream.peek(1):
                raise
            logger.warning("%s was not closed by its recorder. It is read as far as it was written.", path)
            return
        coming = stream.peek(1)[:1]
        for record in breakup_chunk(outer, validate_crc=True) if isinstance(outer, Chunk) else [outer]:
            if isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message):
                channel = channels[record.channel_id]
                if (schema := schemas.get(channel.schema_id)) and (kind := _type(schema.name)) in types:
                    definition = schema.data.decode() if channel.message_encoding == "ros1" else None
                    yield Stored(channel.topic, kind, record.log_time, record.data, definition)


def _sqlite(path: Path, stream: BufferedReader, types: Collection[str]) -> Iterator[Stored]:
    with _as_file(path, stream) as file:
        # Opened in any other way, SQLite leaves files of its own beside the input.
        address = file.absolute().as_uri() + ("?immutable=1" if file == path else "")
        with closing(sqlite3.connect(address, uri=True)) as database:
            for topic, kind, time, data in database.execute(
                "SELECT name, type, timestamp, data FROM messages JOIN topics ON topic_id = topics.id "
                f"WHERE type IN ({', '.join('?' * len(types))}) ORDER BY timestamp",
                list(types),
            ):
                yield Stored(str(topic), kind, int(time), bytes(data))


def _ros1(path: Path, stream: BufferedReader, types: Collection[str]) -> Iterator[Stored]:
    from rosbags.rosbag1 import Reader, ReaderError

    try:
        with _as_file(path, stream) as file, Reader(file) as reader:
            wanted = [connection for connection in reader.connections if connection.msgtype in types]
            for connection, time, data in reader.messages(wanted) if wanted else ():
                yield Stored(connection.topic, connection.msgtype, time, data, connection.msgdef.data)
    except ReaderError as error:
        raise LogError(f"{path}: this ROS 1 bag cannot be read ({error}). Try rosbag reindex.") from None


@contextmanager
def _as_file(path: Path, stream: BufferedReader) -> Iterator[Path]:
    """The file itself, or a plain copy of one that is compressed or has a journal to be replayed."""
    journals = [end for end in _JOURNALS if Path(f"{path}{end}").exists()]
    with path.open("rb") as file:
        is_plain = file.read(len(_SQLITE)).startswith((_SQLITE, _ROS1))
    if is_plain and not journals:
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "bag")
        with copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        for end in journals:
            shutil.copyfile(f"{path}{end}", f"{copy}{end}")
        yield copy


def _type(name: str) -> str:
    """ROS 1 leaves out the `msg`."""
    return name if "/msg/" in name else name.replace("/", "/msg/")
