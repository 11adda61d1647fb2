"""The driver's process. A Freshet server starts it, and talks to it on its standard streams."""

import argparse
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from typing import IO

from freshet_ray import __version__, frames

# Time for tasks to stop, once the server has gone.
_LINGER_SECONDS = 20


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m freshet_ray", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--address", required=True, help="the cluster's: HOST:PORT or auto")
    parser.add_argument("--program", required=True, help="the freshet program on the workers")
    parser.add_argument("--release", required=True, help="the server's")
    # A server of another release may give more, and should be told of the mismatch.
    return parser.parse_known_args()[0]


def _take_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Ray prints to standard output, which from now on is the log."""
    source, sink = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    return open(source, "rb", buffering=0), open(sink, "wb", buffering=0)


def _end_after(source: IO[bytes]) -> None:
    """Calls into Ray can block for long when the cluster is gone."""
    hang_up = select.poll()
    hang_up.register(source, select.POLLRDHUP)
    hang_up.poll()
    signal.alarm(_LINGER_SECONDS)


def _drive(arguments: argparse.Namespace, source: IO[bytes], sink: IO[bytes]) -> str | None:
    """Gives the cause of a failure."""
    if arguments.release != __version__:
        return (
            f"{sys.executable} has the package freshet-ray {__version__}, and the server is "
            f"Freshet {arguments.release}. They must be of one release"
        )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        from freshet_ray import driver
    except ImportError as error:
        return f"{sys.executable} cannot import Ray: {error}"
    try:
        driver.connect(arguments.address)
        driver.serve(source, sink, arguments.program)
    except Exception as error:
        return driver.describe(error)
    return None


def main() -> None:
    arguments = _parse_arguments()
    source, sink = _take_streams()
    threading.Thread(target=_end_after, args=(source,), daemon=True).start()
    if cause := _drive(arguments, source, sink):
        with suppress(ConnectionError):
            frames.write_frame(sink, frames.Frame(frames.GIVING_UP, cause.encode()))
    # Ray ends the job of a driver that has gone. Its own farewell waits for the cluster's answer.
    os._exit(1 if cause else 0)


if __name__ == "__main__":
    main()
