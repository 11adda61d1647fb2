"""Every statement family and HTTP route, tried by a user who lacks one privilege that it needs.

The attempt must be refused and change nothing. With just those privileges it must succeed, so no
refusal is a mistake in the case. The cases are in refusal_cases.py.
"""

import itertools
import os
import re
import sqlite3
from contextlib import closing

import pymysql
import pytest

from devkit.lake import properties_sql
from devkit.server import ROOT, Server
from tests.access import refusal_cases as cases
from tests.access.refusal_cases import Call
from tests.wire import fetch

PASSWORD = "open-sesame"
AS_ROOT = ("root", PASSWORD)
SYSTEM_TABLES = "SHOW TABLES FROM information_schema"

# Another user's profile is not even said to exist.
NO_PROFILE = "There is no profile"

# A refresh or task that its owner may not do is recorded as a failed run, and a load as aborted.
RECORDS_OF_ATTEMPTS = {"runs", "loads", "state"}  # The last has their counters.


class RefusedError(Exception):
    pass


class World:
    def __init__(self, server, folder):
        self.server, self.folder, self.numbers = server, folder, itertools.count()
        self.idle_root = server.connect(database="information_schema")
        lake = {
            "type": "iceberg",
            "iceberg.catalog.type": "hadoop",
            "iceberg.catalog.warehouse": f"{folder}/lake",
        }
        (folder / "lake").mkdir(parents=True)
        self.words = {"folder": folder, "lake": properties_sql(lake)}
        for statement in cases.WORLD:
            server.sql(statement.format(**self.words))
        self.idle_root.select_db("secret_db")
        fetch(self.idle_root, "SET enable_profile = true")
        fetch(self.idle_root, "SELECT * FROM d.secret")
        bad_load = server.request(
            "PUT", "/api/d/secret/_stream_load", "secret row\n", {"label": "secret_load"}, AS_ROOT
        )
        self.words |= {
            "root_connection": self.idle_root.thread_id(),
            "profile": fetch(self.idle_root, "SELECT last_query_id()")[0][0],
            "path": server.sql("SELECT max(file) FROM d.secret$metadata_log_entries")[0][0],
            "error_log": "/api/" + bad_load.json()["ErrorURL"].split("/api/")[1],
        }

    def new_user(self):
        name = f"user{next(self.numbers)}"
        self.server.add_user(name, PASSWORD, "SELECT ON TABLE d.lobby")
        return name

    def allow(self, user, need, is_allowed):
        if need.startswith("OWN "):
            self.server.sql(f"ALTER {need[4:]} OWNER TO {user if is_allowed else 'root'}")
        else:
            self.server.sql(
                f"GRANT {need} TO {user}" if is_allowed else f"REVOKE {need} FROM {user}"
            )
            if is_allowed and " ON " not in need:
                self.server.sql(f"SET DEFAULT ROLE ALL TO {user}")

    def attempt(self, user, action, words):
        """Raises RefusedError for an access error, and fails the test for any other."""
        if isinstance(action, Call):
            return self._call(user, action, words)
        with self.server.connect(
            user=user, password=PASSWORD, database="d", rewrite=True
        ) as client:
            try:
                return [fetch(client, part) for part in action.format(**words).split("; ")][-1]
            except pymysql.MySQLError as error:
                if "Access denied" in error.args[1] or NO_PROFILE in error.args[1]:
                    raise RefusedError(error.args[1]) from error
                raise

    def _call(self, user, call, words):
        method, path = call.line.format(**words).split(" ")
        body = call.body and call.body.format(**words)
        headers = {name: value.format(**words) for name, value in call.headers.items()}
        for stranger in (None, (user, "wrong"), ("root", "")):
            assert self.server.request(method, path, body, headers, stranger).status == 401
        reply = self.server.request(method, path, body, headers, (call.by or user, PASSWORD))
        is_script = path.startswith("/api/console/sql")  # It reports each statement's own error.
        if (reply.status == 403 or is_script) and ("Access denied" in reply.text or not reply.text):
            raise RefusedError(reply.text)
        if reply.status == 404 and NO_PROFILE in reply.text:
            raise RefusedError(reply.text)
        assert reply.status in (200, 204), reply.text
        assert not re.search(r'"[Ss]tatus": ?"(?!OK|Success)|"error": ?["{]', reply.text), (
            reply.text
        )
        return reply.text

    def state(self):
        """All that is stored, read without the server, and its settings."""
        uri = f"file:{self.server.data_dir}/catalog.db?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as catalog:
            tables = {name for (name,) in catalog.execute("SELECT tbl_name FROM sqlite_schema")}
            found = {
                (name, row)
                for name in tables - RECORDS_OF_ATTEMPTS
                for row in catalog.execute(f"SELECT * FROM {name}")
            }
        for top in (self.server.data_dir / "warehouse", self.folder):
            found |= {(folder, name) for folder, _, names in os.walk(top) for name in names}
        return found | set(self.server.request("GET", "/varz", auth=AS_ROOT).text.splitlines())


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    server = Server(folder / "data", faults=folder, root_password=AS_ROOT[1])
    server.arm("upkeep.background", "pause")  # So that only a statement changes what is stored.
    with server:
        yield World(server, folder / "outside")


def each_case(families):
    return [
        pytest.param(case, id=f"{name}-{number}")
        for name, family in families.items()
        for number, case in enumerate(family)
    ]


def test_every_statement_family_has_a_case():
    source = (ROOT / "src/sql/statement.h").read_text()
    families = re.findall(
        r"\w+", re.search(r"using Statement =\s*std::variant<(.*?)>;", source, re.S)[1]
    )
    assert set(families) == {*cases.GUARDED, *cases.OPEN, *cases.FILTERED}


def test_every_route_has_a_case():
    table = (ROOT / "src/server/http/routes.cpp").read_text()
    routes = re.findall(r'\{(k\w+),\s*"([^"]*)"', table)
    assert len(routes) == table.count("Needs::")
    catalog = (ROOT / "src/server/http/iceberg/routes.cpp").read_text()
    operations = re.findall(r'\{"[A-Z]+",\s*"[^"]*",\s*"(\w+)"', catalog)
    tried = (cases.GUARDED_ROUTES, cases.FILTERED_ROUTES, cases.LOGIN_ROUTES, cases.PUBLIC_ROUTES)
    assert {*map(" ".join, routes), *operations} == set().union(*tried, cases.OWNERS_ROUTES)


@pytest.mark.parametrize("case", each_case(cases.GUARDED) + each_case(cases.GUARDED_ROUTES))
def test_each_privilege_is_needed_and_together_they_are_enough(world, case):
    user = world.new_user()
    words = world.words | {"user": user, "x": f"of_{user}"}
    needs = [need.format(**words) for need in case.needs]
    for statement in case.before:
        if isinstance(statement, str):
            world.server.sql(statement.format(**words))
    for need in needs:
        world.allow(user, need, True)
    for call in case.before:
        if isinstance(call, Call):
            world.attempt(user, call, words)

    for need in needs:
        world.allow(user, need, False)
        before = world.state()
        with pytest.raises(RefusedError):
            print(f"Without {need}:", world.attempt(user, case.action, words))
        assert world.state() == before
        world.allow(user, need, True)
    world.attempt(user, case.action, words)
    world.server.sql(f"DROP USER {user}")


@pytest.mark.parametrize("step", cases.OWNERS_ROUTES.values(), ids=cases.OWNERS_ROUTES)
def test_a_transaction_is_its_beginners(world, step):
    owner, other = world.new_user(), world.new_user()
    words = {"x": f"of_{owner}"}
    world.server.sql(cases.TABLE.format(**words))
    for user in (owner, other):
        world.allow(user, f"ALL ON TABLE d.of_{owner}", True)
    world.attempt(owner, cases.step("begin"), words)
    before = world.state()
    with pytest.raises(RefusedError):
        world.attempt(other, step, words)
    assert world.state() == before
    world.attempt(owner, step, words)


def test_open_statements_change_nothing(world):
    user = world.new_user()
    before = world.state()
    for statement in cases.OPEN.values():
        assert "secret" not in str(world.attempt(user, statement, {}))
    assert world.state() == before


@pytest.mark.parametrize("statement", cases.FILTERED.values())
def test_listings_leave_out_what_is_hidden(world, statement):
    assert "secret" in str(world.server.sql(statement))
    assert "secret" not in str(world.attempt(world.new_user(), statement, {}))


@pytest.mark.parametrize("path", cases.FILTERED_ROUTES.values())
def test_routes_leave_out_what_is_hidden(world, path):
    assert "secret" in world.server.request("GET", path, auth=AS_ROOT).text
    assert "secret" not in world.attempt(world.new_user(), Call(f"GET {path}"), {})


def test_no_system_table_tells_of_what_is_hidden(world):
    user = world.new_user()
    telling = set()
    for (name,) in world.server.sql(SYSTEM_TABLES):
        query = f"SELECT * FROM information_schema.`{name}`"
        if "secret" in str(world.server.sql(query)):
            telling.add(name)
        poll = f"/api/console/tables/{name}"
        is_polled = world.server.request("GET", poll, auth=AS_ROOT).status == 200
        for way in (query, Call(f"GET {poll}")) if is_polled else (query,):
            try:
                shown = str(world.attempt(user, way, {}))
            except RefusedError:
                continue
            assert "secret" not in shown, name
    assert telling >= {"columns", "loads", "processlist", "task_runs", "tasks", "views"}


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM d.secrett",
        "SELECT * FROM secrett_db.t",
        "SELECT * FROM secrett_lake.db.t",
        "USE secrett_db",
        "EXECUTE TASK secrett_task",
        "SHOW CREATE VIEW d.secrett_view",
        "SET ROLE secrett_role",
    ],
)
def test_no_error_suggests_a_hidden_name(world, statement):
    with pytest.raises((RefusedError, pymysql.MySQLError)) as caught:
        world.attempt(world.new_user(), statement, {})
    assert "secret" not in str(caught.value).replace("secrett", "")


def test_rewrite_uses_only_views_that_the_user_may_read(world):
    user = world.new_user()
    explain = "EXPLAIN SELECT k, sum(secret_column) FROM d.secret GROUP BY k"
    world.allow(user, cases.READ, True)
    assert "secret_sums" not in str(world.attempt(user, explain, {}))
    world.allow(user, cases.READ_SUMS, True)
    forced = f"SET materialized_view_rewrite_mode = 'force'; {explain}"
    assert "secret_sums" in str(world.attempt(user, forced, {}))
    world.allow(user, cases.READ_SUMS, False)
    assert "secret_sums" not in str(world.attempt(user, forced, {}))


def test_routes_that_need_no_privilege(world):
    login = (world.new_user(), PASSWORD)
    before = world.state()
    for line, status in cases.LOGIN_ROUTES.values():
        assert world.server.request(*line.split()).status == 401, line
        assert world.server.request(*line.split(), auth=login).status == status, line
    for line, status in cases.PUBLIC_ROUTES.values():
        assert world.server.request(*line.split()).status == status, line
    assert world.state() == before
