"""What the faulty proxy can do to a request, and the rules that choose when."""

import random
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """With its query string."""
    headers: Mapping[str, str] = field(repr=False)
    """By names in lower case."""
    body: bytes = field(repr=False)

    def matches(self, pattern: str) -> bool:
        """Searches "METHOD /path?query", followed by the operation if it is Glue's."""
        line = f"{self.method} {self.path} {self.headers.get('x-amz-target', '')}"
        return re.search(pattern, line.rstrip()) is not None


@dataclass(frozen=True)
class Fault:
    delay: float = 0.0
    """Seconds to wait first."""
    status: int | None = None
    """The proxy answers by itself with this, `headers` and `body`."""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    """By default, an error in the words of S3, Glue or a REST catalog, as the request suggests."""
    reset: bool = False
    """The connection is reset, with no answer."""
    takes_effect: bool = False
    """With `status` or `reset`: the server gets the request first, and its answer is lost."""
    late: float | None = None
    """With `status` or `reset`: the server gets the request this many seconds after the failure."""
    cut: bool = False
    """The connection is reset halfway through the server's answer."""


DELAY = Fault(delay=0.2)
THROTTLED = Fault(status=429)
RESET_BEFORE = Fault(reset=True)
RESET_AFTER = Fault(reset=True, takes_effect=True)
UNAVAILABLE_BEFORE = Fault(status=503)
UNAVAILABLE_AFTER = Fault(status=503, takes_effect=True)
CUT = Fault(cut=True)
ALL_FAULTS = (
    *(DELAY, THROTTLED, CUT),
    *(RESET_BEFORE, RESET_AFTER, UNAVAILABLE_BEFORE, UNAVAILABLE_AFTER),
)

type Rule = Callable[[Request], Fault | None]
"""Runs on the connection's own thread, so it may block to hold a request back."""


class Scripted:
    """Lets `skip` matching requests pass, then strikes `times` of them, or all if that is None."""

    def __init__(self, fault: Fault, pattern: str, skip: int, times: int | None) -> None:
        self.strikes = 0
        self._fault = fault
        self._pattern = pattern
        self._skip = skip
        self._times = times
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Fault | None:
        with self._lock:
            if self.strikes == self._times or not request.matches(self._pattern):
                return None
            if self._skip > 0:
                self._skip -= 1
                return None
            self.strikes += 1
            return self._fault


def seeded(seed: int, rate: float, faults: Sequence[Fault], pattern: str) -> Rule:
    """Strikes this share of the matching requests, each with one of the faults."""
    chance = random.Random(seed)

    def rule(request: Request) -> Fault | None:
        if request.matches(pattern) and chance.random() < rate:
            return chance.choice(faults)
        return None

    return rule
