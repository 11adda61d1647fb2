"""The driver's side of one task."""

import asyncio
from collections.abc import Callable

import ray
from ray import exceptions

from freshet_ray import __version__, frames
from freshet_ray.frames import Event, Submission
from freshet_ray.task import run_unit
from freshet_ray.unit_process import STOP_SECONDS

_CANCEL_SECONDS = STOP_SECONDS + 3
_READING_SECONDS = 0.01

# Only the server may try a unit again, as it must know whose files to commit.
_run_unit = ray.remote(max_retries=0)(run_unit)


class Attempt:
    """Submits the task. For the thread of an event loop."""

    def __init__(self, submission: Submission, program: str) -> None:
        task = _run_unit.options(
            name="freshet unit", num_cpus=submission.cores, memory=submission.memory_bytes
        )
        self._events = task.remote(__version__, program, submission.credentials, submission.unit)
        self._node = ""
        self._is_fetching = False
        self._deadline: asyncio.TimerHandle | None = None  # Once it is cancelled.
        self._end: asyncio.Future[Event] = asyncio.get_running_loop().create_future()

    async def follow(self, on_progress: Callable[[Event], None]) -> Event:
        """Gives the event that ends the attempt."""
        reader = asyncio.create_task(self._read(on_progress))
        try:
            return await self._end
        finally:
            reader.cancel()
            if self._deadline:
                self._deadline.cancel()

    def cancel(self) -> None:
        """`follow` then returns when the task has stopped, or has taken too long to."""
        if self._deadline is None:
            self._deadline = asyncio.get_running_loop().call_later(_CANCEL_SECONDS, self._abandon)
            self._cancel_between_events()

    def _cancel_between_events(self) -> None:
        """Ray 2.54 aborts a driver that cancels a task just as it completes.

        A task's last event arrives before that, so none is cancelled while an event is unread.
        """
        if self._end.done():
            return
        if self._is_fetching or self._events.next_ready():
            asyncio.get_running_loop().call_later(_READING_SECONDS, self._cancel_between_events)
        else:
            ray.cancel(self._events)

    async def _read(self, on_progress: Callable[[Event], None]) -> None:
        try:
            async for reference in self._events:
                self._is_fetching = True
                event = await reference
                self._is_fetching = False
                self._node = event.node
                if event.kind != frames.PROGRESS:
                    return self._finish(event)
                on_progress(event)
            self._fail(frames.LOST, "The task ended without a report")
        except Exception as error:
            self._fail(*_classify(error))

    def _abandon(self) -> None:
        self._finish(Event(frames.LOST, self._node, b"The task did not stop when it was cancelled"))
        ray.cancel(self._events, force=True)

    def _fail(self, kind: bytes, cause: str) -> None:
        self._finish(
            Event(frames.CANCELLED if self._deadline else kind, self._node, cause.encode())
        )

    def _finish(self, event: Event) -> None:
        if not self._end.done():
            self._end.set_result(event)


def _classify(error: Exception) -> tuple[bytes, str]:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
    if isinstance(error, exceptions.OutOfMemoryError):
        return frames.OUT_OF_MEMORY, lines[0]
    if isinstance(error, exceptions.TaskCancelledError):  # By someone other than the server.
        return frames.LOST, "The task was cancelled in Ray"
    if isinstance(error, exceptions.RayTaskError):  # Its text is a traceback.
        return frames.REFUSED, f"The package freshet-ray {__version__} does not run: {lines[-1]}"
    if isinstance(error, exceptions.RuntimeEnvSetupError | exceptions.TaskUnschedulableError):
        return frames.REFUSED, " ".join(lines)
    return frames.LOST, lines[0].partition(". ")[0]  # The rest is general advice.
