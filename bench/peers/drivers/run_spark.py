"""Runs statements in a local Spark session."""

from collections.abc import Callable

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from bench.peers.drivers.protocol import serve


def start(settings: dict[str, str]) -> Callable[[str], object]:
    spark = SparkSession.builder.config(map=settings).getOrCreate()

    def run(statement: str) -> None:
        try:
            spark.sql(statement).collect()
        except Py4JJavaError as error:
            cause = error.java_exception
            while cause.getCause() is not None:
                cause = cause.getCause()
            raise RuntimeError(cause.toString()) from error

    return run


if __name__ == "__main__":
    serve(start)
