"""A PostgreSQL server that asks for a password."""

import os
import signal
import subprocess
import uuid
from contextlib import closing
from typing import Any

import psycopg2

from devkit.daemon import Daemon
from devkit.server import HOST

_NOBODY = 65534


class Postgres(Daemon):
    user = "freshet"
    password = "pg-secret-8d2b6c30"
    stop_signal = signal.SIGINT  # A fast shutdown, which also ends the server's children.

    def new_database(self) -> str:
        """Returns its name."""
        name = f"d_{uuid.uuid4().hex[:12]}"
        self.sql("postgres", f"CREATE DATABASE {name}")
        return name

    def uri(self, database: str, scheme: str = "postgresql") -> str:
        """With the login. SQLAlchemy's scheme is `postgresql+psycopg2`."""
        return f"{scheme}://{self.user}:{self.password}@{HOST}:{self.port}/{database}"

    def jdbc_uri(self, database: str) -> str:
        """Without the login."""
        return f"jdbc:postgresql://{HOST}:{self.port}/{database}"

    def connect(self, database: str) -> Any:
        """A new psycopg2 connection that commits each statement."""
        connection = psycopg2.connect(self.uri(database))
        connection.autocommit = True
        return connection

    def sql(self, database: str, text: str) -> list[tuple[Any, ...]]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(text)
            return list(cursor.fetchall()) if cursor.description else []

    def _launch(self) -> subprocess.Popen[bytes]:
        # PostgreSQL refuses to run as root.
        owner: dict[str, Any] = {}
        if os.geteuid() == 0:
            owner = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            os.chown(self.folder, _NOBODY, _NOBODY)
        if not (self.folder / "data").exists():
            self._create_cluster(owner)
        settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "shared_buffers": "32MB",
            "max_connections": 200,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return self._spawn(["postgres", "-D", "data", *options], **owner)

    def _create_cluster(self, owner: dict[str, Any]) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self.password)
        password_file.chmod(0o644)
        command = [
            *("initdb", "--pgdata=data", "--no-sync", "--encoding=UTF8", "--locale=C"),
            *(f"--username={self.user}", "--pwfile=password", "--auth=scram-sha-256"),
        ]
        if self._spawn(command, **owner).wait() != 0:
            raise RuntimeError(f"initdb failed:\n{self.log()}")

    def _is_ready(self) -> bool:
        try:
            self.connect("postgres").close()
        except psycopg2.OperationalError:
            return False
        return True
