"""Requests come on standard input and answers go to standard output, as one line of JSON each."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

_answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # Whatever an engine prints goes to the log.


def send(**answer: object) -> None:
    print(json.dumps(answer), file=_answers, flush=True)


def serve(start: Callable[[Any], Callable[[Any], object]]) -> None:
    """`start` takes the first request, and gives the function for each item of the later ones."""
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    run = None
    for line in sys.stdin:
        request = json.loads(line)
        began = time.perf_counter()
        try:
            if run is None:
                run = start(request)
            else:
                for item in request:
                    run(item)
        except Exception as error:
            send(error=str(error))
        else:
            send(seconds=time.perf_counter() - began)
    os.killpg(os.getpid(), signal.SIGKILL)


def _end_with_parent(parent: int) -> None:
    """A driver has a process group of its own, which an interrupted benchmark may leave behind."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(os.getpid(), signal.SIGKILL)
