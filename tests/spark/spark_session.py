"""Spark as a child process, and views that check themselves against it."""

import os
import pickle
import subprocess
from pathlib import Path

from harness import refused

from devkit.jvm import JAVA_HOME
from devkit.oracle import assert_same_rows
from devkit.runs import timed_refresh
from devkit.server import PATIENCE_SECONDS, ROOT

HERE = Path(__file__).parent
HOME = ROOT / ".deps/spark"


class Spark:
    """Has the methods of `driver.Driver`. The first use installs Spark."""

    def __init__(self, folder, more_jars=()):
        subprocess.run([HERE / "install.sh"], check=True)
        jars = [Path(jar).resolve(strict=True) for jar in (*more_jars, *HOME.glob("jars/*.jar"))]
        environment = {
            "JAVA_HOME": str(JAVA_HOME),
            "PATH": f"{HOME}/env/bin:{os.environ['PATH']}",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "TZ": "UTC",
        }
        self._log = folder / "spark.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [HOME / "env/bin/python", HERE / "driver.py", folder, *jars],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env={k: v for k, v in os.environ.items() if k != "SPARK_HOME"} | environment,
            )

    def __getattr__(self, method):
        def call(*arguments, **options):
            pickle.dump((method, arguments, options), self._process.stdin)
            self._process.stdin.flush()
            assert self._process.stdout.peek(1), f"Spark ended:\n{self._log.read_text()[-4000:]}"
            result, error = pickle.load(self._process.stdout)
            assert error is None, f"Spark failed in {method}{arguments}:\n{error[:4000]}"
            return result

        return call

    def stop(self):
        try:
            self._process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self._process.kill()


class CheckedView:
    """An incremental view in the database `mv`."""

    def __init__(self, server, spark, name, query, partition_by=None, **properties):
        self.server = server
        self.spark = spark
        self.name = f"mv.{name}"
        properties["refresh_mode"] = "INCREMENTAL"
        pairs = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
        server.sql(
            f"CREATE MATERIALIZED VIEW {self.name} "
            + (f"PARTITION BY {partition_by} " if partition_by else "")
            + f"REFRESH DEFERRED MANUAL PROPERTIES ({pairs}) AS {query}"
        )

    def refresh(self, expected, outcome, step):
        """Checks the rows, as Freshet and Spark read them, and the work that the refresh did.

        `outcome` is "delta" (changes were applied), "no recompute" (there may have been none),
        "unread" (no source row was read) or "any" (but a recompute says why).
        """
        run, _ = timed_refresh(self.server, self.name)
        what = f"{self.name} after {step}: {run.extra}"
        assert run.state in ("SUCCESS", "SKIPPED"), what
        assert_same_rows(self.server.sql(f"SELECT * FROM {self.name}"), expected, what)
        read_by_spark = self.spark.sql(f"SELECT * FROM freshet.{self.name}")
        assert_same_rows(read_by_spark, expected, f"Spark's reading of {what}")
        if "recompute" in run.strategies:
            assert outcome == "any" and run.extra["reason"], what
        if outcome == "delta":
            assert run.strategies == {"delta"}, what
        if outcome == "unread":
            assert run.extra["sourceRowsRead"] == 0, what

    def assert_waits(self, rows, cause):
        """Checks that a refresh fails for `cause`, and leaves the view active and with `rows`."""
        with refused(cause):
            timed_refresh(self.server, self.name)
        assert_same_rows(self.server.sql(f"SELECT * FROM {self.name}"), rows, self.name)
        [(active, reason)] = self.server.sql(
            "SELECT IS_ACTIVE, INACTIVE_REASON FROM information_schema.materialized_views "
            f"WHERE concat(TABLE_SCHEMA, '.', TABLE_NAME) = '{self.name}'"
        )
        assert active == "true", reason
