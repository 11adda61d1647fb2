"""The Ray cluster that tests share, and what the deployments `ray` and `ray_kills` do with it."""

import re
import uuid
from argparse import ArgumentTypeError
from collections import Counter
from contextlib import ExitStack
from functools import cache

import pytest

from devkit.ray import RayCluster
from devkit.server import Home
from tests.ray.killing import repeating
from tests.ray.shared_driver import shared_driver
from tests.ray.suites import RAY
from tests.ray.witness import Saboteur, Witness

_ACCESS = pytest.StashKey[dict]()
_PROPERTY = "on Ray"


def access_to(cluster, driver=None):
    """The flags and environment of a server that sends all its units there."""
    flags = dict(zip(cluster.flags[::2], cluster.flags[1::2], strict=True))
    flags["--ray-min-input-bytes"] = "0"
    if driver:
        flags["--ray-python"] = str(driver.python)
    return {"flags": flags, "environment": cluster.environment}


def words_of(flags):
    return [str(word) for pair in flags.items() for word in pair]


def is_only_ray(config):
    chosen = config.getoption("--deployment")
    return bool(chosen) and set(chosen) <= set(RAY)


def _part(text):
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError("must be like 2/3")
    return int(match[1]) - 1, int(match[2])


def pytest_addoption(parser):
    parser.addoption(
        "--ray-part",
        type=_part,
        default="1/1",
        metavar="K/N",
        help="in the deployments on Ray, run only the Kth of every N tests",
    )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Gives all of pytest-xdist's processes one cluster, if no test needs it to itself."""
    config = node.config
    if not is_only_ray(config):
        return
    if _ACCESS not in config.stash:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        cluster = stack.enter_context(RayCluster())
        config.stash[_ACCESS] = access_to(cluster, stack.enter_context(shared_driver(cluster)))
    node.workerinput["ray"] = config.stash[_ACCESS]


def pytest_collection_modifyitems(config, items):
    def is_deployed(item):
        return hasattr(item, "callspec") and item.callspec.params.get("deployment") in RAY

    first, step = config.getoption("--ray-part")
    kept = set([item for item in items if is_deployed(item)][first::step])
    if not is_only_ray(config):
        kept.update(item for item in items if not is_deployed(item))
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
    # An idle cluster uses CPU time, so it starts as late as can be.
    items.sort(key=lambda item: is_deployed(item) or item.path.parent.name == "ray")


def pytest_terminal_summary(terminalreporter):
    totals = Counter()
    for report in terminalreporter.getreports(""):
        if report.when == "teardown":
            totals.update(dict(report.user_properties).get(_PROPERTY, {}))
    if totals:
        terminalreporter.section(_PROPERTY)
        for name, count in sorted(totals.items()):
            terminalreporter.line(f"{count:>9,} {name}")


@pytest.fixture(scope="session")
def ray_cluster():
    """Two nodes of one CPU. A test that kills a node needs a cluster of its own."""
    with RayCluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def ray_access(request):
    if shared := getattr(request.config, "workerinput", {}).get("ray"):
        yield shared
        return
    cluster = request.getfixturevalue("ray_cluster")
    with shared_driver(cluster) as driver:
        yield access_to(cluster, driver)


@pytest.fixture(scope="session")
def _ray_home(minio, ray_access):
    """Gives each data directory a prefix of its own, the same each time."""
    bucket = minio.new_bucket()
    options = words_of(ray_access["flags"])
    environment = minio.environment() | ray_access["environment"]
    return cache(lambda _: Home(f"{bucket}/h{uuid.uuid4().hex[:12]}", options, environment))


def _report(request, witness):
    witness.finish()
    request.node.user_properties.append((_PROPERTY, dict(witness.counts)))


@pytest.fixture
def _ray_witness(request, monkeypatch):
    witness = Witness(monkeypatch)
    yield
    _report(request, witness)


@pytest.fixture
def _ray_kills_witness(request, monkeypatch):
    saboteur = Saboteur(monkeypatch, seed=request.node.nodeid)
    with repeating(saboteur.kill_paused_workers):
        yield
    _report(request, saboteur)
