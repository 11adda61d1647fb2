"""What the server, the driver and `freshet unit` tell each other.

The other ends are src/work/remote/ray_messages.h and worker.h.
"""

import struct
from collections.abc import Iterable
from typing import IO, NamedTuple

# From the server.
SUBMIT = b"S"  # See Submission.
CANCEL = b"C"  # The attempt's id.

# To the server, about the cluster.
NODES = b"N"  # Every second, as a sign of life too. The first tells that the driver is connected.
GIVING_UP = b"X"  # Why, as text. Nothing follows.

# To the server, about an attempt. Any number of the first, and then one of the others.
PROGRESS = b"P"  # As `freshet unit` sent it.
REPORT = b"R"  # Likewise.
LOST = b"L"  # This and the rest have a cause, as text. Another worker may succeed.
OUT_OF_MEMORY = b"M"
REFUSED = b"F"  # No worker is likely to do better.
CANCELLED = b"A"

# From `freshet unit`, as it starts.
HELLO = b"H"

_HEADER = struct.Struct("<Ic")  # The payload's size, and its kind.
_ATTEMPT = struct.Struct("<Q")
_SUBMISSION = struct.Struct("<QQQ")  # The attempt, its cores and its memory.
_EVENT = struct.Struct("<QQ")  # The attempt, and the size of its node's name.
_MOST_READ_BYTES = 1 << 20


class Frame(NamedTuple):
    kind: bytes
    payload: bytes


class Submission(NamedTuple):
    attempt: int
    cores: int
    memory_bytes: int
    # Two whole frames, for `freshet unit`.
    credentials: bytes
    unit: bytes


class Event(NamedTuple):
    """News of an attempt."""

    kind: bytes
    node: str  # Empty if it has not started.
    payload: bytes


class Node(NamedTuple):
    name: str
    cores: int
    memory_bytes: int


def read_frame(stream: IO[bytes]) -> Frame | None:
    """Gives nothing once the stream has ended, even in the middle of a frame."""
    try:
        size, kind = _HEADER.unpack(_read_exactly(stream, _HEADER.size))
        return Frame(kind, _read_exactly(stream, size))
    except (EOFError, ConnectionError):
        return None


def write_frame(stream: IO[bytes], frame: Frame) -> None:
    write_all(stream, _HEADER.pack(len(frame.payload), frame.kind) + frame.payload)


def write_all(stream: IO[bytes], data: bytes) -> None:
    """An unbuffered stream may take a part at a time."""
    while data:
        data = data[stream.write(data) :]
    stream.flush()


def parse_submission(payload: bytes) -> Submission:
    attempt, cores, memory_bytes = _SUBMISSION.unpack_from(payload)
    start = _SUBMISSION.size
    end = start + _HEADER.size + _HEADER.unpack_from(payload, start)[0]
    return Submission(attempt, cores, memory_bytes, payload[start:end], payload[end:])


def parse_cancel(payload: bytes) -> int:
    return int(_ATTEMPT.unpack(payload)[0])


def event_frame(attempt: int, event: Event) -> Frame:
    node = event.node.encode()
    return Frame(event.kind, _EVENT.pack(attempt, len(node)) + node + event.payload)


def nodes_frame(nodes: Iterable[Node]) -> Frame:
    lines = (f"{node.cores} {node.memory_bytes} {node.name}\n" for node in nodes)
    return Frame(NODES, "".join(lines).encode())


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    parts = []
    while size > 0:
        part = stream.read(min(size, _MOST_READ_BYTES))
        if not part:
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
