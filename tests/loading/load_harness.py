"""A database to load into, and a client that sends its request by hand."""

import json
import socket
from http.client import HTTPResponse

from devkit.server import HOST, PATIENCE_SECONDS, wait_until
from devkit.stream_load import LOGIN, Loader

PLAIN = "(k INT, v VARCHAR(20))"
KEYED = "(k INT, v VARCHAR(20)) PRIMARY KEY (k)"


class Database(Loader):
    def __init__(self, server, name):
        super().__init__(server, name)
        server.sql(f"CREATE DATABASE {name}")

    def sql(self, text):
        self.server.sql(f"USE {self.database}")
        return self.server.sql(text)

    def create(self, definition=PLAIN, name="t"):
        self.sql(f"CREATE TABLE {name} {definition}")

    def rows(self, table="t", columns="*"):
        return self.sql(f"SELECT {columns} FROM {table} ORDER BY 1")

    def loaded(self, body, **options):
        """Loads into `t`, which must succeed."""
        reply = self.load("t", body, **options)
        assert reply["Status"] == "Success", reply
        return reply

    def failed(self, body, **options):
        """Loads into `t`, which must fail and change nothing."""
        before = self.rows()
        reply = self.load("t", body, **options)
        assert (reply["Status"], reply["NumberLoadedRows"]) == ("Fail", 0), reply
        assert self.rows() == before
        return reply

    def ok(self, name, label, body=b"", **options):
        """A transaction call that must succeed."""
        reply = self.call(name, label, body, **options)
        assert reply["Status"] == "OK", reply
        return reply

    def opened(self, label, *bodies, **options):
        """Begins a transaction on `t`, and loads the bodies."""
        self.ok("begin", label, table="t", **options)
        for body in bodies:
            self.ok("load", label, body, table="t")

    def wait_for(self, label, state):
        wait_until(lambda: self.state(label) == state, f"the load {label} to be {state}")

    def record(self, label):
        """The label's latest row in information_schema.loads."""
        condition = f"DB_NAME = '{self.database}' AND LABEL = '{label}'"
        query = f"SELECT * FROM information_schema.loads WHERE {condition} ORDER BY ID"
        return self.server.dicts(query)[-1]

    def data_files(self):
        return set(self.server.warehouse.glob("**/*.parquet"))


def counts(reply):
    return tuple(reply[f"Number{kind}Rows"] for kind in ("Loaded", "Filtered", "Unselected"))


class Upload:
    """A Stream Load into `t` whose head has been sent. The test sends the body."""

    def __init__(self, db, headers):
        self.socket = socket.create_connection((HOST, db.server.http_port), PATIENCE_SECONDS)
        lines = [f"PUT /api/{db.database}/t/_stream_load HTTP/1.1", f"Authorization: {LOGIN}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        self.send("\r\n".join([*lines, "", ""]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, text):
        self.socket.sendall(text.encode())

    def peek(self):
        return self.socket.recv(100, socket.MSG_PEEK).decode()

    def reply(self):
        response = HTTPResponse(self.socket)
        response.begin()
        return json.loads(response.read())
