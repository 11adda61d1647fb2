"""One driver for many servers.

A driver of its own costs a server seconds, to import Ray and to have Ray start workers for the new
job. Here a process stays connected, and runs the package's real `serve` for each server in turn.
"""

import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

from devkit.daemon import Daemon
from devkit.server import PROGRAM
from tests.ray.killing import repeating

# Run in place of `python -m freshet_ray`. It hands over the server's socket, and waits.
RELAY = """
import _socket, struct, sys, time
link = _socket.socket(_socket.AF_UNIX)
deadline = time.monotonic() + 60
while link.connect_ex(sys.argv[1]) and time.monotonic() < deadline:
    time.sleep(0.1)
link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", 0))])
link.recv(1)
"""


class SharedDriver(Daemon):
    def __init__(self, cluster):
        super().__init__()
        self._cluster = cluster
        self._socket = self.folder / "socket"
        self.python = self.folder / "relay"
        """For the setting `ray_python`."""

    def _launch(self):
        relay = shlex.join([sys.executable, "-I", "-S", "-c", RELAY, str(self._socket)])
        self.python.write_text(f"#!/bin/sh\nexec {relay}\n")
        self.python.chmod(0o755)
        self._socket.unlink(missing_ok=True)
        host = Path(__file__).with_name("driver_host.py")
        command = [self._cluster.python, "-P", host, self._cluster.address, PROGRAM, self._socket]
        own = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        return self._spawn(command, env=self._cluster.environment | own)

    def _is_ready(self):
        return self._socket.exists()


@contextmanager
def shared_driver(cluster):
    """It is replaced if it crashes, as a server's own driver would be."""

    def revive():
        if not driver.running:
            driver.start()

    with SharedDriver(cluster) as driver, repeating(revive):
        yield driver
