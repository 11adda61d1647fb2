"""`freshet unit`, as the child of a Ray worker. It ends with the worker, as its input closes."""

import errno
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from freshet_ray import frames

# Ray cancels a task by an exception that no system call is woken for.
_POLL_MILLISECONDS = 50
# The program itself gives up after ten.
STOP_SECONDS = 12


class Program(NamedTuple):
    """Differs once the file has been replaced."""

    path: str
    changed_at: int

    @staticmethod
    def find(name: str) -> "Program":
        path = shutil.which(name)
        if path is None:
            raise FileNotFoundError(errno.ENOENT, "No such program")
        return Program(path, os.stat(path).st_mtime_ns)


class UnitProcess:
    """Runs one unit after another."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.has_greeted = False
        self._last_words = ""
        log, log_end = os.pipe()
        self._log_reader = threading.Thread(target=self._copy_log, args=(log,), daemon=True)
        self._log_reader.start()
        try:
            self._process = subprocess.Popen(
                [program.path, "unit"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_end,
            )
        finally:
            os.close(log_end)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def was_killed(self) -> bool:
        return (self._process.poll() or 0) < 0

    def send(self, data: bytes) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # `receive` will tell.
            frames.write_all(self._process.stdin, data)

    def receive(self) -> frames.Frame | None:
        """Gives nothing once the process has ended."""
        assert self._process.stdout is not None
        output = select.poll()
        output.register(self._process.stdout, select.POLLIN)
        while not output.poll(_POLL_MILLISECONDS):
            pass
        frame = frames.read_frame(self._process.stdout)
        if frame is None or frame.kind != frames.HELLO:
            return frame
        self.has_greeted = True
        return self.receive()

    def close(self) -> None:
        """Returns once it has given up the unit at hand, removed that unit's files and ended."""
        deadline = time.monotonic() + STOP_SECONDS
        while self.is_running:
            try:
                self._process.communicate(timeout=max(deadline - time.monotonic(), 0.1))
            except subprocess.TimeoutExpired:
                self._process.kill()
            except KeyboardInterrupt:
                pass  # Ray cancels again and again, until the task ends.

    def describe_end(self) -> str:
        """For after `close`."""
        self._log_reader.join(timeout=1)
        status = self._process.returncode
        how = f"ended with status {status}"
        if status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"{how}, after saying: {self._last_words}" if self._last_words else how

    def _copy_log(self, descriptor: int) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as log:
            for line in log:
                self._last_words = line.strip() or self._last_words
                sys.stderr.write(line)
