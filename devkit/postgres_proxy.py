"""A loopback proxy in front of PostgreSQL that loses commits, their answers, or the whole link."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from devkit.postgres import Postgres
from devkit.server import HOST

# "late" hangs up on the client first, and passes the commit on while the client asks about it.
type Loss = Literal["request", "answer", "late"]

_COMMIT = b"COMMIT\0"
_LATE_SECONDS = 0.3


@dataclass
class Cut:
    statement: bytes
    loss: Loss
    then_block: bool
    has_struck: bool = False


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class PostgresProxy:
    def __init__(self, postgres: Postgres) -> None:
        self._target = postgres.port
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        self._clients: set[socket.socket] = set()
        self._is_blocked = False
        self._cut: Cut | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        _hang_up(self._listener)
        self._listener.close()
        self.block()

    def reroute(self, uri: str) -> str:
        return uri.replace(f":{self._target}/", f":{self.port}/")

    def cut_commit(self, statement: str, loss: Loss, then_block: bool = False) -> Cut:
        """Strikes the next transaction that holds this text."""
        self._cut = Cut(statement.encode(), loss, then_block)
        return self._cut

    def block(self) -> None:
        """Hangs up on all clients, now and until `heal`."""
        self._is_blocked = True
        for client in list(self._clients):
            _hang_up(client)

    def heal(self) -> None:
        self._is_blocked = False

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        self._clients.add(client)
        with suppress(OSError), client, socket.create_connection((HOST, self._target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_muted = threading.Event()
            answers = threading.Thread(target=self._pass_answers, args=(server, client, is_muted))
            answers.start()
            try:
                self._pass_requests(client, server, is_muted)
            finally:
                with suppress(OSError):
                    server.shutdown(socket.SHUT_WR)
                answers.join()
        self._clients.discard(client)

    def _pass_requests(
        self, client: socket.socket, server: socket.socket, is_muted: threading.Event
    ) -> None:
        cut = None
        while not self._is_blocked and (request := client.recv(1 << 16)):
            if self._cut is not None and self._cut.statement in request:
                cut, self._cut = self._cut, None
            if cut is None or not request.endswith(_COMMIT):
                server.sendall(request)
                continue
            cut.has_struck = True
            is_muted.set()
            if cut.then_block:
                self._is_blocked = True
            if cut.loss == "late":
                _hang_up(client)
                time.sleep(_LATE_SECONDS)
            if cut.loss != "request":
                server.sendall(request)
            return

    @staticmethod
    def _pass_answers(
        server: socket.socket, client: socket.socket, is_muted: threading.Event
    ) -> None:
        with suppress(OSError):
            while answer := server.recv(1 << 16):
                if not is_muted.is_set():
                    client.sendall(answer)
        _hang_up(client)
