"""Runs the view, DML and loading suites again on real lakes, and on Ray.

Outside the deployment `local`, every server's warehouse and the fixture `lake` are in MinIO. Where
a catalog names the deployment, the lake is behind that, and the server's metadata is in PostgreSQL.
For the deployments on Ray, see ray/plugin.py.
"""

import uuid
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from devkit.server import Home, Server
from tests.ray.suites import RAY, runs_in

LOCAL = "local"
REMOTE = ("postgres", "glue", "rest", "hive")
WITHOUT_JAVA = REMOTE[:2]
TESTS = Path(__file__).parent
SUITES = (TESTS / "acceptance", TESTS / "loading", TESTS / "test_sql_scripts.py")
NO_CACHES = ("--datacache-mem-size", "0", "--datacache-disk-size", "0")


def pytest_addoption(parser):
    parser.addoption(
        "--deployment",
        action="append",
        choices=(LOCAL, *REMOTE, *RAY),
        help="run the view, DML and loading suites in just this deployment; may be repeated",
    )


def pytest_configure(config):
    for line in [
        "sampled: also runs on MinIO, PostgreSQL, Glue and Ray without --long",
        "not_in(*deployments, because): has no meaning in these, by default all but the local one",
        "uncached: changes a file behind the server's back, which a cache of S3 would hide",
    ]:
        config.addinivalue_line("markers", line)


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if not any(test.path.is_relative_to(suite) for suite in SUITES):
        return
    names = deployments_of(test, metafunc.config, uses_lake="lake" in metafunc.fixturenames)
    ids = [pytest.HIDDEN_PARAM if name == LOCAL else f"on_{name}" for name in names]
    metafunc.parametrize("deployment", names, ids=ids, indirect=True)


def deployments_of(test, config, uses_lake):
    chosen = config.getoption("--deployment")
    if chosen:
        names = chosen
    elif config.getoption("--long"):
        names = (LOCAL, *REMOTE, *RAY)
    else:
        names = (LOCAL, *WITHOUT_JAVA, *RAY) if test.get_closest_marker("sampled") else (LOCAL,)
    for mark in test.iter_markers("not_in"):
        assert mark.kwargs["because"]
        barred = mark.args or (*REMOTE, *RAY)
        names = [name for name in names if name not in barred and _kind(name) not in barred]
    # Without a lake, the remote ones are all alike.
    repeats = [] if uses_lake else [name for name in names if name in REMOTE][1:]
    return [name for name in names if name not in repeats and runs_in(name, test)]


def _kind(deployment):
    """Deployments of one kind start their servers alike."""
    return "ray" if deployment in RAY else "remote" if deployment in REMOTE else LOCAL


@pytest.fixture(scope="session")
def _remote_home(minio, postgres):
    """Gives each data directory a prefix and a schema of its own, the same each time."""
    bucket, database = minio.new_bucket(), postgres.new_database()

    @cache
    def home(data_dir):
        name = f"h{uuid.uuid4().hex[:12]}"
        postgres.sql(database, f"CREATE SCHEMA {name}")
        uri = f"{postgres.uri(database)}?options=-csearch_path%3D{name}"
        return Home(f"{bucket}/{name}", ("--metadata-uri", uri), minio.environment())

    return home


@pytest.fixture(autouse=True)
def deployment(request, monkeypatch):
    name = getattr(request, "param", LOCAL)
    if name != LOCAL:
        home_of = request.getfixturevalue(f"_{_kind(name)}_home")
        more = NO_CACHES if request.node.get_closest_marker("uncached") else ()

        def default_home(data_dir):
            home = home_of(data_dir)
            return home._replace(options=(*home.options, *more))

        monkeypatch.setattr(Server, "default_home", staticmethod(default_home))
    if name in RAY:
        request.getfixturevalue(f"_{name}_witness")
    return name


@pytest.fixture(scope="session")
def lasting_server(tmp_path_factory):
    """Gives the server that tests share for a purpose, which it starts if that is not running."""
    with ExitStack() as stack:

        @cache
        def made(purpose, kind, **options):
            return stack.enter_context(Server(tmp_path_factory.mktemp(purpose) / "data", **options))

        def running(purpose, deployment, **options):
            server = made(purpose, _kind(deployment), **options)
            return server if server.running else server.start()

        yield running
