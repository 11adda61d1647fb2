"""Runs a workload's dataflow in Pathway, which writes the result's changes to `changes.jsonl`.

Without a licence key Pathway reports nothing to anybody, and reads Parquet only through Python.
"""

# Pathway is not installed where the types are checked, and PyArrow's functions have none.
# mypy: disable-error-code="misc, no-untyped-call"

import threading
from collections.abc import Callable
from datetime import date
from typing import Any

import pathway as pw
import pyarrow as pa
import pyarrow.parquet as pq

from bench.peers.drivers.protocol import send, serve

BATCH_ROWS = 20_000
JOIN_TICK_MILLISECONDS = 50
HOUR = 3600 * 10**6


class Input(pw.io.python.ConnectorSubject):
    """Some columns of a table. Dates are days, times microseconds and decimals floats."""

    def __init__(self, name: str, file: str, columns: list[str], key: list[str]) -> None:
        super().__init__()
        self.closing = threading.Event()
        self.has_started = threading.Event()
        self._name = name
        self._key = key
        self._sent = self._seen = 0
        self._changed = threading.Condition()
        self._types = pa.schema((c, _plain(pq.read_schema(file).field(c).type)) for c in columns)
        schema = pw.schema_builder({f.name: _column(f, f.name in key) for f in self._types})
        # A join goes on only as the clocks of both its inputs do.
        tick = JOIN_TICK_MILLISECONDS if key else None
        self.table = pw.io.python.read(
            self, schema=schema, autocommit_duration_ms=tick, max_backlog_size=4 * BATCH_ROWS
        )
        pw.io.subscribe(self.table.reduce(rows=pw.reducers.count()), self._note_count)

    @property
    def _deletions_enabled(self) -> bool:
        return bool(self._key)  # A table that only grows needs less memory.

    def run(self) -> None:
        self.has_started.set()
        self.closing.wait()

    def feed(self, files: list[str], sign: int) -> None:
        """Returns when the rows have gone through the dataflow."""
        put = self.next if sign > 0 else self.delete
        for file in files:
            for batch in pq.ParquetFile(file).iter_batches(BATCH_ROWS, columns=self._types.names):
                for row in batch.select(self._types.names).cast(self._types).to_pylist():
                    put(**row)
                self.commit()
                self._sent += sign * batch.num_rows
                send(progress=f"having taken in {self._seen:,} rows of {self._name}")
        with self._changed:
            self._changed.wait_for(lambda: self._seen == self._sent)

    def _note_count(self, key: object, row: dict[str, int], time: int, is_addition: bool) -> None:
        if is_addition:
            with self._changed:
                self._seen = row["rows"]
                self._changed.notify()


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_decimal(kind):
        return pa.float64()
    if pa.types.is_date(kind):
        return pa.int32()
    return pa.int64() if pa.types.is_timestamp(kind) or pa.types.is_integer(kind) else pa.string()


def _column(field: pa.Field, is_key: bool) -> Any:
    kind = {pa.string(): str, pa.float64(): float}.get(field.type, int)
    has_nulls = field.name in ("consent", "pixels", "completions")
    return pw.column_definition(dtype=kind | None if has_nulls else kind, primary_key=is_key)


def _days(year: int) -> int:
    return (date(year, 1, 1) - date(1970, 1, 1)).days


def rollup(events: Any) -> Any:
    keys = [pw.this[name] for name in list(events.column_names())[:-3]]
    return (
        events.filter(events.event_date >= _days(2026))
        .groupby(*keys)
        .reduce(
            *keys,
            fills=pw.reducers.sum(pw.this.fills),
            requests=pw.reducers.sum(pw.this.requests),
            completions=pw.reducers.sum(pw.coalesce(pw.this.completions, 0)),
            known=pw.reducers.sum(pw.if_else(pw.this.completions.is_none(), 0, 1)),
        )
    )


def bitmaps(events: Any) -> Any:
    visits = events.select(events.device, hour=events.seen_at // HOUR * HOUR)
    devices = pw.reducers.count_distinct(visits.device)
    return visits.groupby(visits.hour).reduce(visits.hour, devices=devices)


def gold(bronze: Any) -> Any:
    """`max` over a table that only grows keeps one value for each key."""
    clean = bronze.filter(bronze.amount >= 0).with_columns(status=pw.this.status.str.upper())
    names = list(bronze.column_names())[1:]
    latest = clean.groupby(clean.k).reduce(
        clean.k, row=pw.reducers.max(pw.make_tuple(*(clean[name] for name in names)))
    )
    return latest.select(latest.k, **{name: latest.row[n] for n, name in enumerate(names)})


def q12(orders: Any, lineitem: Any) -> Any:
    item = pw.this
    late = lineitem.filter(
        ((item.l_shipmode == "MAIL") | (item.l_shipmode == "SHIP"))
        & (item.l_shipdate < item.l_commitdate)
        & (item.l_commitdate < item.l_receiptdate)
        & (item.l_receiptdate >= _days(1994))
        & (item.l_receiptdate < _days(1995))
    )
    is_high = (orders.o_orderpriority == "1-URGENT") | (orders.o_orderpriority == "2-HIGH")
    flagged = orders.select(orders.o_orderkey, high=pw.if_else(is_high, 1, 0))
    sales = late.join(flagged, late.l_orderkey == flagged.o_orderkey).select(
        late.l_shipmode, flagged.high
    )
    return sales.groupby(sales.l_shipmode).reduce(
        sales.l_shipmode, high=pw.reducers.sum(sales.high), low=pw.reducers.sum(1 - sales.high)
    )


DATAFLOWS: dict[str, Callable[..., Any]] = {
    dataflow.__name__: dataflow for dataflow in (rollup, bitmaps, gold, q12)
}


def start(config: dict[str, Any]) -> Callable[[Any], None]:
    """An item is a table, files and the sign of their rows, or else None to end the dataflow."""
    inputs = {name: Input(name, **each) for name, each in config["inputs"].items()}
    result = DATAFLOWS[config["view"]](**{name: each.table for name, each in inputs.items()})
    pw.io.jsonlines.write(result, "changes.jsonl")
    engine = threading.Thread(
        target=pw.run, kwargs={"monitoring_level": pw.MonitoringLevel.NONE}, daemon=True
    )
    engine.start()
    for each in inputs.values():
        each.has_started.wait()

    def run(item: tuple[str, list[str], int] | None) -> None:
        if item is not None:
            inputs[item[0]].feed(*item[1:])
            return
        for each in inputs.values():
            each.closing.set()
        engine.join()

    return run


if __name__ == "__main__":
    serve(start)
