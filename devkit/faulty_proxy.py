"""An HTTP proxy in front of one loopback server, which delays, fails and counts requests."""

import json
import select
import socket
import struct
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from devkit.faults import ALL_FAULTS, Fault, Request, Rule, Scripted, seeded
from devkit.http_wire import Head, read_body, read_head
from devkit.server import HOST


@dataclass
class Exchange:
    """One request. Its sizes are those of the bodies."""

    request: Request
    """Without its body, if that is large."""
    fault: Fault | None
    uploaded: int
    downloaded: int = 0
    status: int | None = None
    """The server's answer, if the request has reached it."""


@dataclass(frozen=True)
class Traffic:
    requests: int
    uploaded: int
    downloaded: int


_LARGE_BODY = 256 * 1024


class FaultyProxy:
    """Give clients `url` in place of the server's. Bytes pass unchanged, `Host` among them.

    `latency` is added to every request. Patterns are those of `Request.matches`. The first rule
    that gives a fault decides.
    """

    def __init__(self, target_url: str, latency: float = 0.0) -> None:
        target = urlsplit(target_url)
        if target.hostname not in (HOST, "localhost") or target.port is None:
            raise ValueError(f"Not a port on loopback: {target_url}")
        self.latency = latency
        self.exchanges: list[Exchange] = []
        self._target_port = target.port
        self._rules: list[Rule] = []
        self._clients: set[socket.socket] = set()
        self._listener = socket.create_server((HOST, 0), backlog=512)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"http://{HOST}:{self.port}{target.path}"

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def inject(
        self, fault: Fault, pattern: str = "", skip: int = 0, times: int | None = 1
    ) -> Scripted:
        rule = Scripted(fault, pattern, skip, times)
        self.add_rule(rule)
        return rule

    def randomize(
        self, seed: int, rate: float, faults: Sequence[Fault] = ALL_FAULTS, pattern: str = ""
    ) -> None:
        self.add_rule(seeded(seed, rate, faults, pattern))

    def add_rule(self, rule: Rule, first: bool = False) -> None:
        self._rules = [rule, *self._rules] if first else [*self._rules, rule]

    def heal(self) -> None:
        """Removes all rules."""
        self._rules = []

    def seen(self, pattern: str = "") -> list[Exchange]:
        """The matching requests since the last `forget`, in order of arrival."""
        return [exchange for exchange in list(self.exchanges) if exchange.request.matches(pattern)]

    def traffic(self, pattern: str = "") -> Traffic:
        seen = self.seen(pattern)
        return Traffic(len(seen), sum(e.uploaded for e in seen), sum(e.downloaded for e in seen))

    def forget(self) -> None:
        self.exchanges = []

    def _accept(self) -> None:
        with suppress(OSError):  # The listener was shut down.
            while True:
                client, _ = self._listener.accept()
                self._clients.add(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        upstream = _Upstream(self._target_port)
        with suppress(OSError, EOFError), client, client.makefile("rb") as stream:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                head = read_head(stream)
                if head.headers.get("expect", "").lower() == "100-continue":
                    client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                if not self._relay(client, upstream, head, read_body(stream, head)):
                    break
        upstream.close()
        self._clients.discard(client)

    def _relay(self, client: socket.socket, upstream: "_Upstream", head: Head, body: bytes) -> bool:
        """Returns whether the client's connection stays open."""
        method, path, _ = head.words
        request = Request(method, path, head.headers, body)
        chosen = next(filter(None, (rule(request) for rule in self._rules)), None)
        if len(body) > _LARGE_BODY:
            request = Request(method, path, head.headers, b"")
        exchange = Exchange(request, chosen, len(body))
        self.exchanges.append(exchange)
        fault = chosen or Fault()
        time.sleep(self.latency + fault.delay)

        if fault.status is not None or fault.reset:
            if fault.takes_effect:
                upstream.ask(head, body, exchange)
            if fault.late is not None:
                threading.Timer(fault.late, self._deliver, (head, body, exchange)).start()
            if fault.reset:
                _reset_on_close(client)
                return False
            client.sendall(_own_answer(request, fault))
            return not head.ends_connection

        answer, content = upstream.ask(head, body, exchange)
        if fault.cut:
            client.sendall(answer.raw + content[: len(content) // 2] if content else b"HTTP/1.1 ")
            _reset_on_close(client)
            return False
        exchange.downloaded = len(content)
        client.sendall(answer.raw)
        client.sendall(content)
        return upstream.is_open and not head.ends_connection

    def _deliver(self, head: Head, body: bytes, exchange: Exchange) -> None:
        upstream = _Upstream(self._target_port)
        with suppress(OSError, EOFError):
            upstream.ask(head, body, exchange)
        upstream.close()


class _Upstream:
    """A connection to the server, which is opened when needed."""

    def __init__(self, port: int) -> None:
        self.is_open = False
        self._port = port

    def ask(self, head: Head, body: bytes, exchange: Exchange) -> tuple[Head, bytes]:
        if not self.is_open or self._has_hung_up():
            self._open()
        # A server may refuse a request, and hang up, before it has read the body.
        with suppress(BrokenPipeError, ConnectionResetError):
            self._socket.sendall(head.raw)
            self._socket.sendall(body)
        answer = read_head(self._stream)
        while answer.words[1].startswith("1"):
            answer = read_head(self._stream)
        exchange.status = int(answer.words[1])
        if exchange.request.method == "HEAD" or exchange.status in (204, 304):
            content = b""
        elif answer.states_length:
            content = read_body(self._stream, answer)
        else:
            content = self._stream.read()
            self.close()
        if answer.ends_connection:
            self.close()
        return answer, content

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._stream.close()
            self._socket.close()

    def _open(self) -> None:
        self.close()
        self._socket = socket.create_connection((HOST, self._port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")
        self.is_open = True

    def _has_hung_up(self) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))


def _reset_on_close(client: socket.socket) -> None:
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def _own_answer(request: Request, fault: Fault) -> bytes:
    content_type, body = _error_body(request, fault.status or 0)
    if fault.body is not None:
        body = fault.body
    headers = {"Content-Type": content_type, **fault.headers, "Content-Length": len(body)}
    lines = [f"HTTP/1.1 {fault.status} Injected", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + (b"" if request.method == "HEAD" else body)


def _error_body(request: Request, status: int) -> tuple[str, bytes]:
    message = f"The proxy injected status {status}"
    if "x-amz-target" in request.headers:
        names = {403: "AccessDeniedException", 429: "ThrottlingException"}
        error = {"__type": names.get(status, "InternalServiceException"), "Message": message}
        return "application/x-amz-json-1.1", json.dumps(error).encode()
    if "/s3/aws4_request" in request.headers.get("authorization", ""):
        names = {403: "AccessDenied", 404: "NoSuchKey", 429: "SlowDown", 503: "SlowDown"}
        code = names.get(status, "InternalError")
        text = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        return "application/xml", text.encode()
    kind = "NoSuchTableException" if status == 404 else "InjectedException"
    details = {"message": message, "type": kind, "code": status}
    return "application/json", json.dumps({"error": details}).encode()
