"""Kills a server, or the workers that run its units, at moments that fault points mark."""

import os
import signal
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql

LOST_CONNECTION = (0, 2003, 2006, 2013)
IN_UNITS = ("work.unit", "storage.write")


def is_on_ray(server):
    """Whether a deployment has put it there."""
    return server.home is not None and "--ray-address" in server.home.options


def paused_at(server, point):
    """The ids of the processes that have paused at a fault point since it was armed."""
    try:
        lines = (server.faults / f"{point}.reached").read_text().split("\n")[:-1]
    except FileNotFoundError:
        return []
    return [int(line.split()[1]) for line in lines]


def _status(pid):
    """The fields of /proc/PID/stat after the name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return _status(pid)[0] != "Z"
    return False


def children_of(parent):
    children = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(FileNotFoundError, ProcessLookupError):
            if int(_status(pid)[1]) == parent:
                children.append(pid)
    return children


def ray_worker_of(unit_pid):
    """The process of Ray's that started this `freshet unit`."""
    parent = int(_status(unit_pid)[1])
    name = Path(f"/proc/{parent}/cmdline").read_bytes()
    if not (name.startswith(b"ray::") or b"default_worker.py" in name):
        raise ProcessLookupError(f"The parent of {unit_pid} is no worker of Ray: {name}")
    return parent


@contextmanager
def repeating(step):
    """Calls `step` on another thread until the block ends, or it returns True."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.01) and not step():
            pass

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def server_killed_at(server, skips):
    """Kills the server as soon as it or a worker has reached one of these fault points.

    `skips` has the passes to allow at each. If the kill strikes, the block ends quietly, and the
    server is left stopped.
    """
    struck = threading.Event()

    def strike():
        if any(paused_at(server, point) for point in skips):
            struck.set()
            os.kill(server.pid, signal.SIGKILL)
        return struck.is_set()

    for point, skip in skips.items():
        server.arm(point, f"pause {skip}")
    try:
        with repeating(strike):
            yield
    except pymysql.MySQLError as error:
        if not (struck.is_set() and error.args[0] in LOST_CONNECTION):
            raise
    finally:
        if struck.is_set():
            server.wait()
        for point in skips:
            server.disarm(point)
