import itertools

import pytest
from load_harness import Database

_numbers = itertools.count(1)


@pytest.fixture
def db(lasting_server, deployment):
    """A new database on a server that tests share."""
    return Database(lasting_server("loading", deployment), f"db{next(_numbers)}")


@pytest.fixture
def own_db(server):
    """The same on a server of the test's own, which has fault points and may be restarted."""
    return Database(server, "db")
