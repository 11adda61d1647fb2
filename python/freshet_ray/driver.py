"""Turns a server's submissions into Ray tasks, and tells it of them and of the cluster.

The server keeps the time: it gives up a driver that falls silent, and starts another.
"""

import asyncio
import gc
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import IO

import ray

from freshet_ray import frames
from freshet_ray.attempt import Attempt
from freshet_ray.frames import Event, Frame, Node, Submission
from freshet_ray.task import node_name

_WATCH_SECONDS = 1
_KNOCK_SECONDS = 10


def connect(address: str) -> None:
    """Joins a running cluster, and never starts one. `address` is HOST:PORT or "auto"."""
    if address != "auto":
        # Ray would try for minutes, and then not say what was wrong.
        host, _, port = address.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), _KNOCK_SECONDS).close()
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")  # Or Ray prints a tip.
    ray.init(address, log_to_driver=False, logging_level=logging.WARNING)
    gc.freeze()  # While tasks queue, Ray asks for full collections, which would walk its modules.


def serve(source: IO[bytes], sink: IO[bytes], program: str) -> None:
    """Returns when `source` has ended and the tasks have stopped.

    `program` is Freshet's, on the workers. Several servers may be served, each on a thread.
    """
    asyncio.run(_Session(sink, program).run(source))


def describe(error: BaseException) -> str:
    """Ray raises some errors bare, while it handles the one that has the cause."""
    if not str(error) and error.__context__:
        return describe(error.__context__)
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def _working_nodes() -> list[Node]:
    return [
        Node(
            node_name(node["NodeManagerHostname"], node["NodeID"]),
            int(node["Resources"]["CPU"]),
            int(node["Resources"].get("memory", 0)),
        )
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    ]


class _Session:
    """Threads make the calls that block, and hand all else to the event loop."""

    def __init__(self, sink: IO[bytes], program: str) -> None:
        self._sink = sink
        self._program = program
        self._attempts: dict[int, Attempt] = {}
        self._followers: set[asyncio.Task[None]] = set()
        self._requests: asyncio.Queue[Frame | None] = asyncio.Queue()
        self._is_over = threading.Event()

    async def run(self, source: IO[bytes]) -> None:
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._read_requests, args=(source,), daemon=True).start()
        for watch in (self._tell_nodes, self._check_own_node):
            threading.Thread(target=self._watch, args=(watch,), daemon=True).start()
        try:
            while request := await self._requests.get():
                self._handle(request)
        finally:
            self._is_over.set()
            for attempt in self._attempts.values():
                attempt.cancel()
            await asyncio.gather(*self._followers)

    def _handle(self, request: Frame) -> None:
        if request.kind == frames.SUBMIT:
            self._submit(frames.parse_submission(request.payload))
        elif request.kind != frames.CANCEL:
            raise ValueError(f"The server sent a frame of the unknown kind {request.kind!r}")
        elif attempt := self._attempts.get(frames.parse_cancel(request.payload)):
            attempt.cancel()

    def _submit(self, submission: Submission) -> None:
        try:
            self._attempts[submission.attempt] = Attempt(submission, self._program)
        except (ValueError, ray.exceptions.RayError) as error:  # Such as a full object store.
            refusal = Event(frames.REFUSED, "", describe(error).encode())
            return self._send(frames.event_frame(submission.attempt, refusal))
        follower = asyncio.create_task(self._follow(submission.attempt))
        self._followers.add(follower)
        follower.add_done_callback(self._followers.discard)

    async def _follow(self, number: int) -> None:
        def tell(event: Event) -> None:
            self._send(frames.event_frame(number, event))

        tell(await self._attempts[number].follow(tell))
        del self._attempts[number]

    def _send(self, frame: Frame) -> None:
        with suppress(ConnectionError):  # The server has gone, so its requests end too.
            frames.write_frame(self._sink, frame)

    def _read_requests(self, source: IO[bytes]) -> None:
        try:
            while request := frames.read_frame(source):
                self._post(self._requests.put_nowait, request)
        finally:
            self._post(self._requests.put_nowait, None)

    def _tell_nodes(self) -> None:
        self._post(self._send, frames.nodes_frame(_working_nodes()))

    def _check_own_node(self) -> None:
        """A head may come back, but a driver cannot outlive its node. Ray is slow to notice."""
        try:
            socket.create_connection(self._own_node, _KNOCK_SECONDS).close()
        except ConnectionRefusedError:
            raise RuntimeError("The Ray node on the server's machine has stopped") from None
        except OSError:
            pass  # It may just be busy.

    @cached_property
    def _own_node(self) -> tuple[str, int]:
        own_id = ray.get_runtime_context().get_node_id()
        [node] = (node for node in ray.nodes() if node["NodeID"] == own_id)
        return node["NodeManagerAddress"], node["NodeManagerPort"]

    def _watch(self, step: Callable[[], None]) -> None:
        try:
            while not self._is_over.is_set():
                step()
                self._is_over.wait(_WATCH_SECONDS)
        except Exception as error:
            self._post(self._send, Frame(frames.GIVING_UP, describe(error).encode()))

    def _post(self, call: Callable[..., None], frame: Frame | None) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(call, frame)
