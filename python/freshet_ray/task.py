"""The Ray task: one attempt at one unit."""

import signal
import socket
from collections.abc import Iterator

import ray

from freshet_ray import __version__, frames
from freshet_ray.frames import Event
from freshet_ray.unit_process import Program, UnitProcess

# At most one. Starting it would cost more than a small unit does.
_idle: list[UnitProcess] = []


def node_name(host: str, node_id: str) -> str:
    """A host may have several nodes."""
    return f"{host}/{node_id[:8]}"


def run_unit(release: str, program: str, credentials: bytes, unit: bytes) -> Iterator[Event]:
    """Gives any number of events of progress, and then one that ends the attempt.

    The credentials are an argument of their own, since Ray keeps a large argument in its object
    store, from where it may spill to disk. A small one is only ever in memory.
    """
    # Ray cancels through this handler, which a node that was started in the background lacks.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    node = node_name(socket.gethostname(), ray.get_runtime_context().get_node_id())
    if release != __version__:
        cause = f"It has the package freshet-ray {__version__}, and the server is Freshet {release}"
        yield Event(frames.REFUSED, node, cause.encode())
        return
    try:
        process = _take_process(Program.find(program))
    except OSError as error:
        cause = f"It cannot start '{program}': {error.strerror}. See the setting ray_program"
        yield Event(frames.REFUSED, node, cause.encode())
        return
    yield from _relay(process, node, credentials + unit)


def _take_process(program: Program) -> UnitProcess:
    if _idle:
        process = _idle.pop()
        if process.is_running and process.program == program:
            return process
        process.close()
    return UnitProcess(program)


def _relay(process: UnitProcess, node: str, request: bytes) -> Iterator[Event]:
    # Cancelling may strike in the middle of a frame, so only a process that has reported is kept.
    report = None
    try:
        process.send(request)
        while (frame := process.receive()) and frame.kind == frames.PROGRESS:
            yield Event(frames.PROGRESS, node, frame.payload)
        if frame and frame.kind == frames.REPORT:
            report = Event(frames.REPORT, node, frame.payload)
    finally:
        if report:
            _idle.append(process)
        else:
            process.close()
    yield report or _explain_end(process, node)


def _explain_end(process: UnitProcess, node: str) -> Event:
    cause = f"'{process.program.path} unit' {process.describe_end()}"
    if process.has_greeted or process.was_killed:
        return Event(frames.LOST, node, cause.encode())
    return Event(frames.REFUSED, node, f"It needs Freshet {__version__}, but {cause}".encode())
