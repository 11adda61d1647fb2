"""A real Ray cluster of several nodes, all on loopback. Ray is installed on first use.

Ray has an environment of its own, so this process cannot import it.
"""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from devkit.daemon import Daemon
from devkit.server import HOST, PATIENCE_SECONDS, PROGRAM, ROOT, wait_until

PYTHON = ROOT / ".deps/ray/bin/python"
NODE_MEMORY = 4 << 30

_RUNTIME = Path(__file__).parent / "ray_runtime"
_START_SECONDS = 5 * PATIENCE_SECONDS
_UP_LINE = re.compile(r"The node (\w+) is up")


@cache
def install() -> None:
    subprocess.run([_RUNTIME / "install.sh"], check=True)


class RayNode:
    """The processes of one node. They are a session, which ends at the latest with this process."""

    def __init__(self, command: list[str], environment: Mapping[str, str], log: Path) -> None:
        self.id = ""
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                cwd=log.parent,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def wait_ready(self) -> None:
        def up_line() -> re.Match[str] | None:
            return _UP_LINE.search(self._log.read_text())

        wait_until(lambda: not self.running or up_line(), "a Ray node to start", _START_SECONDS)
        if (line := up_line()) is None:
            raise RuntimeError(f"A Ray node did not start:\n{self._log.read_text()}")
        self.id = line[1]

    def pids(self) -> list[int]:
        """Of all its live processes."""
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                state, _, _, session = _read_proc(name, "stat").rpartition(b")")[2].split()[:4]
                if int(session) == self.process.pid and state != b"Z":
                    found.append(int(name))
        return found

    def unit_pids(self) -> list[int]:
        """Of its `freshet unit` processes, be they busy or idle."""
        found = []
        for pid in self.pids():
            with suppress(OSError):
                if _read_proc(pid, "cmdline").split(b"\0")[1:2] == [b"unit"]:
                    found.append(pid)
        return found

    def send_signal(self, number: int) -> None:
        for pid in self.pids():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        """As if its machine had lost power."""

        def is_gone() -> bool:
            self.send_signal(signal.SIGKILL)
            return not self.pids()

        assert self.process.stdin is not None
        if self.process.stdin.closed:  # Its number may be another's by now.
            return
        self.send_signal(signal.SIGSTOP)  # So that none sees another go, and tidies up.
        wait_until(is_gone, "a Ray node to end")
        self.process.stdin.close()
        self.process.wait()


class RayCluster(Daemon):
    """A head that runs no tasks, and `workers` nodes of one CPU.

    `stop` kills every node, and `start` then makes a new cluster at the same address.
    `folder` has all of Ray's logs and the workers' temporary files.
    """

    python = PYTHON

    def __init__(self, workers: int = 2) -> None:
        super().__init__()
        self._workers = workers
        self._started: list[RayNode] = []

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def nodes(self) -> list[RayNode]:
        """The live ones, without the head."""
        return [node for node in self._started if node.running and node is not self.head]

    @property
    def flags(self) -> list[str]:
        """For a server, which also needs `environment`."""
        return [
            *("--ray-address", self.address),
            *("--ray-python", str(PYTHON), "--ray-program", str(PROGRAM)),
        ]

    @property
    def environment(self) -> dict[str, str]:
        """For every process that imports Ray."""
        return {
            "PYTHONPATH": str(ROOT / "python"),
            # Otherwise Ray swaps 127.0.0.1 for the address that has a route to a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
        }

    def add_node(
        self,
        cpus: int = 1,
        memory: int = NODE_MEMORY,
        core: int | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> RayNode:
        """Returns once it has joined. With `core`, all its processes keep to that one."""
        node = self._start_node([f"--cpus={cpus}", f"--memory={memory}"], core, environment)
        node.wait_ready()
        return node

    def stop(self) -> None:
        for node in self._started:
            node.kill()

    def _launch(self) -> subprocess.Popen[bytes]:
        install()
        memory = f"--memory={NODE_MEMORY}"
        self.head = self._start_node(["--head", "--cpus=0", memory])
        self.head.wait_ready()
        for node in [self._start_node(["--cpus=1", memory]) for _ in range(self._workers)]:
            node.wait_ready()
        return self.head.process

    def _start_node(
        self,
        options: list[str],
        core: int | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> RayNode:
        command = [
            *(() if core is None else ("taskset", "--cpu-list", str(core))),
            *(str(PYTHON), str(_RUNTIME / "node.py")),
            *(f"--folder={self.folder}", f"--port={self.port}", *options),
        ]
        # A worker has no credentials of its own.
        inherited = {name: os.environ[name] for name in ("PATH", "TZDIR") if name in os.environ}
        own = {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        variables = {**inherited, **own, **self.environment, **(environment or {})}
        node = RayNode(command, variables, self.folder / f"node-{len(self._started)}.log")
        self._started.append(node)
        return node


def _read_proc(pid: int | str, name: str) -> bytes:
    return Path(f"/proc/{pid}/{name}").read_bytes()
