"""Sums up a refresh's profile."""

from collections.abc import Iterator, Mapping
from typing import Any

PHASES = {
    "Bind": "planning",
    "Plan the refresh": "planning",
    "Look up keys in the index": "index",
    "Commit": "commit",
    "Upkeep": "upkeep",
}
REST = "rows"


def phases_of(profile: Mapping[str, Any], waited: float) -> dict[str, float]:
    """The seconds of each phase, which add up to those that the client waited."""
    seconds = dict.fromkeys(PHASES.values(), 0.0)
    for step in _outermost(profile):
        seconds[PHASES[step["name"]]] += step["timeNs"] / 1e9
    return seconds | {REST: waited - sum(seconds.values())}


def _outermost(parent: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for step in parent["steps"]:
        if step["name"] in PHASES:
            yield step
        else:
            yield from _outermost(step)
