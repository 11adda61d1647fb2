"""What a peer is given to do, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.measure import Measurement

type Files = Mapping[str, Sequence[str]]  # Paths of Parquet files, by the table's short name.


@dataclass(frozen=True)
class Commit:
    """A change of the sources, both as Parquet files and as versions of Iceberg tables."""

    added: Files
    metadata: Mapping[str, str]  # Each table's metadata file after the commit.
    removed: Files = field(default_factory=dict)  # The deleted rows, whole. Only TPC-H has any.


@dataclass(frozen=True)
class Job:
    """Build each view over `history`, and then bring it up to date after each change in turn.

    Workload  Tables        Columns of the result
    rollup    events        ad_events.KEYS + ad_events.SUMS
    bitmaps   events        hour, and the number of its distinct devices
    gold      bronze        gold.COLUMNS
    copy      source        id, part, body. There are no changes: the copy is the build.
    tpch      TPC-H's eight those of each query
    """

    workload: str
    views: Mapping[str, str]  # DuckDB's query for each, over the tables' short names.
    history: Commit
    changes: Sequence[Commit]
    scratch: Path  # An empty folder, which lasts until the rows have been checked.
    cache: Path  # A folder that lasts between runs of this size.


@dataclass(frozen=True)
class Kept:
    """One view, as a peer kept it."""

    build: Measurement | None  # None if it began with rows that DuckDB had computed.
    refreshes: Sequence[Measurement]  # One for each change.
    result: Sequence[Path]  # Parquet files of the rows after the last change. Not timed.
    durable: bool  # Whether each refresh has stored the result when it ends.
    note: str = ""


@dataclass(frozen=True)
class Unable:
    reason: str


@dataclass(frozen=True)
class Peer:
    key: str  # For `--peers`.
    name: str
    run: Callable[[Job], Mapping[str, Kept | Unable]]  # Has an entry for each view.
    prepare: Callable[[Job], object] | None = None  # Fills `Job.cache`, which `run` would too.
