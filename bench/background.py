"""What a server does while no client waits for it."""

import ctypes
import os
import time
from contextlib import suppress
from pathlib import Path

from devkit.server import wait_until

# The server is idle once it has used less than a tenth of a core for so long.
QUIET_SECONDS = 0.02
PATIENCE_SECONDS = 900


class Background:
    """Counts a process's CPU time from now on."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        self._clock = clock.value
        self._counted = self._cpu_seconds()

    def take(self) -> float:
        """The CPU seconds that were not yet counted."""
        before, self._counted = self._counted, self._cpu_seconds()
        return self._counted - before

    def settle(self) -> float:
        """The same, once the process is idle."""
        wait_until(self._stays_idle, "the server to be idle", PATIENCE_SECONDS)
        return self.take()

    def _cpu_seconds(self) -> float:
        return time.clock_gettime(self._clock)

    def _stays_idle(self) -> bool:
        before = self._cpu_seconds()
        time.sleep(QUIET_SECONDS)
        return self._cpu_seconds() - before < QUIET_SECONDS / 10 and not self._is_waiting()

    def _is_waiting(self) -> bool:
        """Whether any of its threads waits for a core or for the disk."""
        for thread in Path(f"/proc/{self._pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                if (thread / "stat").read_text().rpartition(") ")[2].startswith(("R", "D")):
                    return True
        return False
