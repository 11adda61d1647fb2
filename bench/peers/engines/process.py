"""A peer's processes, which are ended when they take too much memory or time."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from bench.measure import MEMORY_LIMIT_BYTES, FolderSampler, Measurement
from bench.report import mebibytes
from devkit.server import ROOT

# An engine's own setting of the limit leaves out its code, its runtime and some of its buffers.
MOST_RESIDENT_BYTES = 2 * MEMORY_LIMIT_BYTES
STEP_SECONDS = 120
# For the steps that are not timed.
LENIENT_RESIDENT_BYTES = 8 * MEMORY_LIMIT_BYTES
LENIENT_SECONDS = 900
_LONGEST_MESSAGE = 200


class GaveUp(Exception):
    """The peer refused a step, or passed a limit."""


@dataclass(frozen=True)
class Driver:
    python: Path
    module: str  # In `bench.peers.drivers`.
    config: object  # Its first request.
    environment: Mapping[str, str] = field(default_factory=dict)


@cache
def installed_python(name: str) -> Path:
    """Of the environment `drivers/<name>.yml`, which is installed on first use."""
    subprocess.run([ROOT / "bench/peers/drivers/install.sh", name], check=True)
    return ROOT / ".deps/peers" / name / "bin/python"


class PeerProcess:
    """A driver that works in `folder`, and spills to `spill` there. It starts when first asked."""

    def __init__(self, driver: Driver, folder: Path) -> None:
        self._driver = driver
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def run(self, step: str, request: object) -> float:
        """For a step that does not count. Gives its time, or raises GaveUp, which names `step`."""
        return self._run(step, request, LENIENT_SECONDS, LENIENT_RESIDENT_BYTES)

    def measure(self, step: str, request: object, seconds: float = STEP_SECONDS) -> Measurement:
        """The same for one that does. The resident peak is that of the processes during it."""
        os.sync()
        with FolderSampler(self._folder / "spill") as spill:
            taken = self._run(step, request, seconds, MOST_RESIDENT_BYTES)
        return Measurement(taken, _peak_bytes(self._pids()), spill.peak_bytes)

    def _run(self, step: str, request: object, seconds: float, most_bytes: int) -> float:
        if self._process is None:
            self._start()
        try:
            return self._ask(request, seconds, most_bytes)
        except GaveUp as error:
            raise GaveUp(f"{step}: {error}") from None

    def _start(self) -> None:
        (self._folder / "spill").mkdir(parents=True, exist_ok=True)
        # Nothing else is inherited, so no licence key or endpoint turns an engine's reporting on.
        environment = {
            "PATH": f"{self._driver.python.parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
            "HOME": str(self._folder),
            "TMPDIR": str(self._folder),
            "TZ": "UTC",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._driver.python, "-m", f"bench.peers.drivers.{self._driver.module}"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder,
                env=environment | dict(self._driver.environment),
                start_new_session=True,
            )
        try:
            self._ask(self._driver.config, LENIENT_SECONDS, LENIENT_RESIDENT_BYTES)
        except GaveUp as error:  # A broken install says nothing about the engine.
            raise RuntimeError(f"{self._driver.module} did not start: {error}") from None

    def _ask(self, request: object, seconds: float, most_bytes: int) -> float:
        assert self._process and self._process.stdin and self._process.stdout
        pids, began, progress = self._pids(), time.monotonic(), ""
        _forget_peaks(pids)
        with suppress(BrokenPipeError):  # The end of its output tells.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
        while True:
            is_ready = select.select([self._process.stdout], [], [], 0.05)[0]
            elapsed = time.monotonic() - began
            if _peak_bytes(pids) > most_bytes:
                limit = mebibytes(most_bytes)
                raise self._ended(f"passed {limit} resident after {elapsed:.0f} s{progress}")
            if not is_ready:
                if elapsed > seconds:
                    raise self._ended(f"not done in {seconds:g} s{progress}")
                continue
            if not (line := self._process.stdout.readline()):
                log = (self._folder / "log").read_text(errors="replace").strip()
                raise self._ended(f"its process ended: {log[-_LONGEST_MESSAGE:]}")
            answer = json.loads(line)
            if "error" in answer:
                raise GaveUp(" ".join(answer["error"].split())[:_LONGEST_MESSAGE])
            if "seconds" in answer:
                return float(answer["seconds"])
            progress = f", {answer['progress']}"

    def _pids(self) -> list[int]:
        assert self._process
        pids = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if os.getpgid(pid) == self._process.pid:
                    pids.append(pid)
        return pids

    def _ended(self, reason: str) -> GaveUp:
        self._end()
        return GaveUp(reason)

    def _end(self) -> None:
        if self._process:
            with self._process:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None


def _forget_peaks(pids: list[int]) -> None:
    for pid in pids:
        with suppress(OSError):
            Path(f"/proc/{pid}/clear_refs").write_text("5")


def _peak_bytes(pids: list[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(OSError, IndexError):  # It has ended.
            status = Path(f"/proc/{pid}/status").read_text()
            total += int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return total
