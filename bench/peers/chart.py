"""Draws every engine's time for each piece of work, on one logarithmic axis, as SVG."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape

from bench.peers.findings import FLOOR, FRESHET, Timing, duration
from bench.peers.targets import WORKS

WIDTH, LEFT, RIGHT = 820, 230, 680  # The axis runs from LEFT to RIGHT.
LINE = 16
INK, FAINT, RULE, ACCENT = "#24292f", "#6e7781", "#e1e4e8", "#0969da"


def chart(works: Mapping[str, Sequence[Timing]]) -> str:
    times = [t.seconds for timings in works.values() for t in timings if t.seconds] or [1.0]
    low, high = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1

    def place(seconds: float) -> float:
        return round(LEFT + (math.log10(seconds) - low) / (high - low) * (RIGHT - LEFT), 1)

    marks, y = [], 3 * LINE
    for work, timings in works.items():
        marks.append(_text(12, y, WORKS[work], INK, 'font-weight="bold"'))
        for timing in timings:
            y += LINE
            marks += _row(timing, y, place)
        y += LINE * 3 // 2
    axis = []
    for seconds in (10.0**power for power in range(low, high + 1)):
        x, label = place(seconds), f"{seconds:g} s" if seconds >= 1 else f"{seconds * 1000:g} ms"
        axis.append(f'<path d="M{x} {2 * LINE}V{y - LINE}" stroke="{RULE}"/>')
        axis += [_text(x, at, label, FAINT, 'text-anchor="middle"') for at in (LINE * 3 // 2, y)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + LINE}" '
            f'width="{WIDTH}" font-family="sans-serif" font-size="12">',
            "<title>The time of each engine for each workload. Less is better.</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *axis,
            *marks,
            "</svg>\n",
        ]
    )


def _row(timing: Timing, y: int, place: Callable[[float], float]) -> Iterator[str]:
    """A hollow mark is a time in which nothing was stored durably."""
    colour = {FRESHET: ACCENT, FLOOR: FAINT}.get(timing.engine, INK)
    yield _text(24, y, timing.engine, colour)
    if timing.seconds is None:
        yield _text(LEFT + 6, y, "no time for all of it", FAINT, 'font-style="italic"')
        return
    x, fill = place(timing.seconds), colour if timing.durable else "white"
    yield f'<path d="M{LEFT} {y - 4}H{x}" stroke="{colour}" stroke-opacity="0.3"/>'
    yield f'<circle cx="{x}" cy="{y - 4}" r="4" fill="{fill}" stroke="{colour}"/>'
    remark = "" if timing.durable or timing.engine == FLOOR else ", not durable"
    yield _text(x + 9, y, duration(timing.seconds) + remark, colour)


def _text(x: float, y: int, text: str, colour: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y}" fill="{colour}" {style}>{escape(text)}</text>'
