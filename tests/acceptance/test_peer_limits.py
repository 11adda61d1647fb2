"""A peer that cannot cope is ended, with the reason."""

import sys
from pathlib import Path

import pytest

from bench.peers.engines import process
from bench.peers.engines.process import Driver, GaveUp, PeerProcess

pytestmark = pytest.mark.not_in(because="it starts no server")

ENDLESS = "SELECT max(hash(range)) FROM range(1_000_000_000_000_000)"


def duckdb_process(folder, **config):
    return PeerProcess(Driver(Path(sys.executable), "run_duckdb", {"threads": 1, **config}), folder)


def test_a_refused_or_endless_step_gives_its_reason(tmp_path):
    with duckdb_process(tmp_path) as peer:
        with pytest.raises(GaveUp, match="^build: Catalog Error: Table with name missing"):
            peer.run("build", ["CREATE TABLE kept AS SELECT 1", "FROM missing"])
        with pytest.raises(GaveUp, match="^refresh: not done in 0.1 s"):
            peer.measure("refresh", [ENDLESS], seconds=0.1)
        # The database is locked for as long as the first process lives.
        assert peer.measure("next", ["FROM kept"]).peak_resident_bytes > 0


def test_a_peer_that_outgrows_its_memory_is_ended(tmp_path, monkeypatch):
    with duckdb_process(tmp_path) as peer:
        most = peer.measure("start", []).peak_resident_bytes + (50 << 20)
        monkeypatch.setattr(process, "MOST_RESIDENT_BYTES", most)
        with pytest.raises(GaveUp, match=r"^build: passed \d+ MiB resident"):
            peer.measure("build", ["SELECT len(list(range)) FROM range(20_000_000)"])


def test_a_peer_that_does_not_start_fails_the_benchmark(tmp_path):
    with (
        duckdb_process(tmp_path, memory_limit="much") as peer,
        pytest.raises(RuntimeError, match="run_duckdb did not start"),
    ):
        peer.run("build", [])
