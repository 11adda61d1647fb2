"""Run by test_caches.py with a disk of 64 MiB mounted. Usage: small_cache_disk.py DISK FOLDER"""

import os
import shutil
import sys
from pathlib import Path

from noise import QUERY, Noise, cached_bytes

from devkit.minio import Minio
from devkit.remote_lakes import SqliteLake
from devkit.server import Server, wait_until


def main(disk, folder):
    options = ["--storage-root-path", str(disk), "--datacache-disk-size", "100%"]
    with Minio() as minio, Server(folder / "data", extra_args=options) as server:
        lake = SqliteLake(minio, folder / "lake")
        noise = Noise(lake)
        size = sum(noise.append(120_000).file_size_in_bytes for _ in range(4))
        server.sql(lake.create_catalog_sql)
        assert server.sql(QUERY) == noise.expected()
        assert cached_bytes(disk) >= size

        with (disk / "spill").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free)
        wait_until(lambda: shutil.disk_usage(disk).free >= 15 * 2**20, "the cache to make room")
        assert server.sql(QUERY) == noise.expected()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
