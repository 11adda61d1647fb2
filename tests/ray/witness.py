"""Watches the servers of a test that knows nothing of Ray, and in `ray_kills` sabotages them."""

import os
import random
import re
import signal
from collections import Counter, defaultdict
from contextlib import suppress

from pymysql.constants.SERVER_STATUS import SERVER_STATUS_IN_TRANS

from devkit.runs import find_runs
from devkit.server import Server
from tests.ray.killing import is_on_ray, paused_at, ray_worker_of, server_killed_at

# Only workers pass these points. The first is armed never to act, so that its file counts units.
UNIT_START, UNIT_END = "worker.start", "worker.before_reply"
NEVER = 10**9

BEFORE_COMMITS = ("refresh.before_commit", "write.before_commit", "dictionary.before_commit")
MOST_SERVER_KILLS = 3

_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|MERGE)\b", re.I)
_MAY_STAY = re.compile(r"^\s*DELETE\b|\bFILES\s*\(", re.I)
_REFRESH = re.compile(r"\s*REFRESH MATERIALIZED VIEW .* WITH SYNC MODE\s*$", re.I | re.S)
_OUTSIDE_THE_WAREHOUSE = re.compile(r"\s*\w+\s+((INTO|OVERWRITE|FROM)\s+)?(lake\.|FILES)", re.I)
_SETS_SESSION = re.compile(r"\s*(USE|SET)\b", re.I)


def _units_started(server):
    words = []
    while len(words) < 2:  # A worker may be writing.
        words = (server.faults / UNIT_START).read_text().split()
    return NEVER - int(words[1])


class Witness:
    """Counts what ran on Ray, and fails the test if rows were written without it."""

    def __init__(self, monkeypatch):
        self.counts = Counter()
        self.servers = []
        self._runs_seen = set()
        self._ran_here = []
        self._start, self._stop = Server.start, Server.stop
        self._connect, self._fetch = Server.connect, Server._fetch
        for name in ("start", "stop", "connect", "_fetch"):
            monkeypatch.setattr(Server, name, self._in_place_of(name))

    def _in_place_of(self, name):
        plain, watched = getattr(Server, name), getattr(self, name.strip("_"))

        def method(server, *arguments, **options):
            return (watched if is_on_ray(server) else plain)(server, *arguments, **options)

        return method

    def start(self, server, **options):
        server.faults = server.faults or server.data_dir.with_name(f"{server.data_dir.name}-faults")
        if "--ray-unit-memory" not in server.extra_args:  # A test's small limit holds for workers.
            server.extra_args = (*server.extra_args, "--ray-unit-memory", server.memory_limit)
        self._start(server, **options)
        self._watch(server)
        return server

    def stop(self, server):
        try:
            self._read_runs(server)
        finally:
            self._stop(server)

    def connect(self, server, **options):
        self._watch(server)  # An earlier test may have started it.
        return self._connect(server, **options)

    def fetch(self, server, text, cursor_class):
        self._watch(server)
        before = _units_started(server)
        rows = self._fetch(server, text, cursor_class)
        if _WRITE.match(text):
            self.counts["writes"] += 1
            is_remote = _units_started(server) > before
            self.counts["writes on Ray"] += is_remote
            # A delete may only drop files, and FILES() may be the server's own.
            has_written = server._connection.affected_rows() and not _MAY_STAY.search(text)
            if has_written and not is_remote:
                self._ran_here.append(text)
        return rows

    def finish(self):
        for server in self.servers:
            self._read_runs(server)
            self.counts["units started on Ray"] += _units_started(server)
        assert not self._ran_here, "these did not run on Ray"

    def _watch(self, server):
        if server not in self.servers:
            self._arm(server)
            self.servers.append(server)

    def _arm(self, server):
        server.arm(UNIT_START, f"pause {NEVER}")

    def _read_runs(self, server):
        if not server.running:
            return
        for run in find_runs(server, "STATE = 'SUCCESS' AND EXTRA_MESSAGE LIKE '%refreshMode%'"):
            if run.id not in self._runs_seen and run.extra["units"] > 0:
                self._runs_seen.add(run.id)
                self.counts["refreshes"] += 1
                self.counts["units of refreshes"] += run.extra["units"]
                self.counts["units of refreshes on Ray"] += run.extra["remoteUnits"]
                # A unit that opens no file stays on the server.
                if run.extra["rowsWritten"] > 0 and run.extra["remoteUnits"] == 0:
                    self._ran_here.append(run.extra)


class Saboteur(Witness):
    """Kills workers that have written files and not yet said so, and servers in mid-statement.

    A server dies before the statement's first commit, and the statement is then sent again, as a
    client would. So the test's own assertions hold only if the first try left no trace in the rows.
    """

    def __init__(self, monkeypatch, seed):
        super().__init__(monkeypatch)
        self._worker_luck, self._server_luck = random.Random(seed), random.Random(seed)
        self._connections = defaultdict(list)
        self._session = defaultdict(list)  # The statements that have shaped it.

    def kill_paused_workers(self):
        for server in list(self.servers):
            for pid in paused_at(server, UNIT_END):
                with suppress(FileNotFoundError, ProcessLookupError):
                    # Ray takes a second to replace a process of its own.
                    if self._worker_luck.random() < 0.1:
                        os.kill(ray_worker_of(pid), signal.SIGKILL)
                        self.counts["Ray workers killed"] += 1
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    self.counts["units killed"] += 1
                server.arm(UNIT_END, f"pause {self._worker_luck.randrange(5, 40)} 1")

    def start(self, server, **options):
        self._session[server].clear()
        return super().start(server, **options)

    def connect(self, server, **options):
        connection = super().connect(server, **options)
        self._connections[server].append(connection)
        return connection

    def fetch(self, server, text, cursor_class):
        if self._may_kill(server, text) and self._server_luck.random() < 0.4:
            rows = None
            skips = {"work.unit": self._server_luck.randrange(6)} | dict.fromkeys(BEFORE_COMMITS, 0)
            with server_killed_at(server, skips):
                rows = super().fetch(server, text, cursor_class)
            if not server.running:
                self._revive(server, cursor_class)
            if rows is not None:
                return rows
        rows = super().fetch(server, text, cursor_class)
        if _SETS_SESSION.match(text):
            self._session[server].append(text)
        return rows

    def finish(self):
        for server in self.servers:
            server.disarm(UNIT_END)
        super().finish()

    def _arm(self, server):
        super()._arm(server)
        server.arm(UNIT_END, f"pause {self._worker_luck.randrange(8)} 1")

    def _may_kill(self, server, text):
        """Not if that would lose a transaction or another client, or upset armed faults."""
        own = server._connection
        clients = [client for client in self._connections[server] if client.open]
        armed = {path.name for path in server.faults.iterdir() if path.suffix != ".reached"}
        return (
            self.counts["servers killed"] < MOST_SERVER_KILLS
            and (_REFRESH.match(text) or _WRITE.match(text))
            and not _OUTSIDE_THE_WAREHOUSE.match(text)
            and clients == [own]
            and own.get_autocommit()
            and not own.server_status & SERVER_STATUS_IN_TRANS
            and all(name.startswith("worker.") for name in armed)
        )

    def _revive(self, server, cursor_class):
        self.counts["servers killed"] += 1
        server._ports = (server.mysql_port, server.http_port)
        self._start(server)
        for text in self._session[server]:
            self._fetch(server, text, cursor_class)
