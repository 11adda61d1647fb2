"""Run by test_failures.py with a small disk mounted. Usage: full_disk.py SMALL_DISK LAKE_FOLDER"""

import os
import re
import shutil
import sys
from pathlib import Path

import pymysql
from harness import DAYS, DISK_FULL, Site, sales_rows

from devkit.lake import Lake, append
from devkit.oracle import assert_same_rows
from devkit.server import Server, wait_until


def refresh_with_little_room(site, sales, view, ballast, room):
    """Returns whether the refresh failed. Either way the view must be whole, and recover."""
    old = view.rows()
    append(sales, sales_rows(DAYS[:2], amount=room, shops=3000))
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast.parent).free - room)
    failed = False
    try:
        view.refresh()
    except pymysql.MySQLError as error:
        assert re.search(DISK_FULL, str(error)), error
        failed = True
    assert_same_rows(view.rows(), old if failed else view.expected(), f"with {room} bytes free")
    site.check("SELECT sum(amount) FROM lake.db.sales")

    ballast.unlink()
    assert "recompute" not in view.refresh().strategies
    view.check()
    wait_until(lambda: all(run.finished for run in view.runs()), "every run to be recorded as over")
    return failed


def main(disk, lake_folder):
    with Server(disk / "data") as server:
        site = Site(server, Lake(lake_folder))
        sales = site.sales()
        view = site.daily_totals()
        view.refresh()
        failures = [
            refresh_with_little_room(site, sales, view, disk / "ballast", kib * 1024)
            for kib in (0, 16, 48, 96, 160, 256, 400)
        ]
        assert failures[0] and failures[1], failures
        server.restart()
        view.check()
        view.check_iceberg()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
