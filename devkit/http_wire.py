"""Reads HTTP/1.1 messages and keeps their bytes, so that passing them on breaks no signature."""

from dataclasses import dataclass
from io import BufferedReader


@dataclass(frozen=True)
class Head:
    raw: bytes
    words: list[str]
    """The first line: method, path and version, or version, status and reason."""
    headers: dict[str, str]
    """By names in lower case."""

    @property
    def chunked(self) -> bool:
        return "chunked" in self.headers.get("transfer-encoding", "").lower()

    @property
    def states_length(self) -> bool:
        return self.chunked or "content-length" in self.headers

    @property
    def ends_connection(self) -> bool:
        return self.headers.get("connection", "").lower() == "close" or "HTTP/1.0" in self.words


def read_head(stream: BufferedReader) -> Head:
    """Raises EOFError if the peer hangs up, as `read_body` does."""
    lines = _read_to_blank_line(stream)
    first, *rest = (line.decode("latin-1").rstrip() for line in lines[:-1])
    fields = (line.partition(":") for line in rest)
    headers = {name.lower(): value.strip() for name, _, value in fields}
    return Head(b"".join(lines), first.split(" ", 2), headers)


def read_body(stream: BufferedReader, head: Head) -> bytes:
    """A chunked body keeps its framing."""
    if not head.chunked:
        return _read_exactly(stream, int(head.headers.get("content-length", 0)))
    parts = []
    while True:
        parts.append(_read_line(stream))
        size = int(parts[-1].partition(b";")[0], 16)
        if size == 0:
            return b"".join(parts + _read_to_blank_line(stream))
        parts.append(_read_exactly(stream, size + 2))


def _read_to_blank_line(stream: BufferedReader) -> list[bytes]:
    lines = [_read_line(stream)]
    while lines[-1].strip():
        lines.append(_read_line(stream))
    return lines


def _read_line(stream: BufferedReader) -> bytes:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return line


def _read_exactly(stream: BufferedReader, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
