"""Lays out a table for a terminal."""

from collections.abc import Sequence


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str) -> str:
    """`alignment` has one character for each column: `<` for left or `>` for right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        columns = zip(cells, alignment, widths, strict=True)
        return "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip()

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))
