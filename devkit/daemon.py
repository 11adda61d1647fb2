"""A third-party server for tests and benchmarks, as a child process on a loopback port."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from devkit.server import HOST, PATIENCE_SECONDS, wait_until

# A JVM needs long to start on a busy machine.
_START_SECONDS = 5 * PATIENCE_SECONDS


def free_port() -> int:
    """Below the ports that Linux hands out, so no connection takes it before its server does."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            return port


class Daemon(ABC):
    """A server with a temporary folder, which the end of its `with` block removes.

    `stop` and then `start` keep the port and the folder, as an outage would.
    """

    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"freshet-{type(self).__name__.lower()}-"))
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it outlives each process)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self) -> Self:
        """Returns once the server answers."""
        name = type(self).__name__
        if self.running:
            raise RuntimeError(f"{name} is already running")
        self._process = self._launch()
        wait_until(lambda: not self.running or self._is_ready(), f"{name} to start", _START_SECONDS)
        if not self.running:
            raise RuntimeError(f"{name} did not start:\n{self.log()}")
        return self

    def stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            self._process.wait(PATIENCE_SECONDS)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def log(self) -> str:
        """All that the server has printed, over all its starts."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @abstractmethod
    def _launch(self) -> subprocess.Popen[bytes]:
        """Starts the process, by `_spawn`."""

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def _spawn(self, command: Sequence[object], **options: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            **options,
        )
