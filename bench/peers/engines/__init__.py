"""Other engines, each set up to keep the workloads' results. Each is installed on first use."""

from bench.peers.engines import clickhouse, duckdb_merge, pathway, spark
from bench.peers.job import Peer

PEERS = (
    Peer("merge", "DuckDB, MERGE by hand", duckdb_merge.run),
    Peer("clickhouse", "ClickHouse", clickhouse.run),
    Peer("pathway", "Pathway", pathway.run),
    Peer("spark", "Spark, Iceberg's MERGE", spark.run, spark.scripts),
)
