"""Queries that need no table but keep a process busy, and a way to see that one has begun."""

import os
from pathlib import Path

from devkit.server import wait_until


def cross_join(select, tables):
    """Selects over 100 ** len(tables) rows. Each table has a column n, from 0 to 99."""
    values = ", ".join(f"({n})" for n in range(100))
    joined = " CROSS JOIN ".join(f"hundred {name}" for name in tables)
    return f"WITH hundred AS (SELECT n FROM (VALUES {values}) v(n)) SELECT {select} FROM {joined}"


# Would take days, and gives no row until the end.
ENDLESS_QUERY = cross_join("max(a.n + b.n + c.n + d.n + e.n + f.n + g.n)", "abcdefg")


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_busy(pid):
    start = cpu_seconds(pid)
    wait_until(lambda: cpu_seconds(pid) > start + 0.3, "the query to run")
