"""Parquet and ORC files that pyarrow wrote, and how paths find them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from files_harness import Table, described, files, refusal

from devkit.server import Server

WRITERS = {"parquet": pq.write_table, "orc": orc.write_table}


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.suffix[1:]](pa.table(columns), path)


@pytest.mark.parametrize("ending", WRITERS)
def test_types(shared_server, tmp_path, ending):
    moment = datetime(2026, 3, 1, 10, 0, 0, 5)
    cases = [
        (True, pa.bool_(), "boolean", 1),
        (-5, pa.int8(), "int", -5),
        (2**62, pa.int64(), "bigint", 2**62),
        (1.5, pa.float32(), "float", 1.5),
        (Decimal("1.25"), pa.decimal128(20, 2), "decimal(20,2)", Decimal("1.25")),
        (date(2026, 3, 1), pa.date32(), "date", date(2026, 3, 1)),
        (moment, pa.timestamp("ns"), "datetime", moment),
        (
            moment.replace(tzinfo=UTC),
            pa.timestamp("us", "UTC"),
            "datetime",
            moment.replace(hour=12),
        ),
        ("é", pa.string(), "varchar", "é"),
        (b"\xff", pa.binary(), "varbinary", b"\xff"),
        ([1, None], pa.list_(pa.int32()), "array<int>", "[1,null]"),
        ([("a", 1)], pa.map_(pa.string(), pa.int32()), "map<varchar,int>", '{"a":1}'),
        ({"x": 1}, pa.struct([("x", pa.int32())]), "struct<x int>", '{"x":1}'),
    ]
    if ending == "parquet":
        cases += [(2**32 - 1, pa.uint32(), "bigint", 2**32 - 1)]
        cases += [(2**64 - 1, pa.uint64(), "decimal(20,0)", 2**64 - 1)]
    path = tmp_path / f"a.{ending}"
    write(path, **{f"c {i}": pa.array([case[0], None], case[1]) for i, case in enumerate(cases)})
    assert described(shared_server, files(path)) == [(f"c {i}", c[2]) for i, c in enumerate(cases)]
    query = f"SELECT /*+ SET_VAR(time_zone = '+02:00') */ * FROM {files(path)} ORDER BY 1 DESC"
    assert shared_server.sql(query) == [tuple(case[3] for case in cases), (None,) * len(cases)]


@pytest.mark.parametrize("ending", WRITERS)
def test_schemas_are_merged_by_name(shared_server, tmp_path, ending):
    write(tmp_path / f"1.{ending}", k=pa.array([1], pa.int32()), a=[1], b=[1], n=[[1]])
    write(tmp_path / f"2.{ending}", b=["x"], K=[2**40], a=[0.5], late=[True], n=[{"x": 1}])
    call = files(tmp_path, format=ending)
    rows = shared_server.sql(f"SELECT k, a, b, late FROM {call} ORDER BY k")
    assert rows == [(1, 1.0, "1", None), (2**40, 0.5, "x", 1)]
    assert f"2.{ending}" in refusal(shared_server, f"SELECT n FROM {call}")
    strict = files(tmp_path, format=ending, fill_mismatch_column_with="none")
    assert "lacks the column `late`" in refusal(shared_server, f"SELECT k FROM {strict}")


def test_field_ids_do_not_matter(shared_server, tmp_path):
    for name, ids in [("1", (7, 3)), ("2", (3, 7))]:
        fields = [
            pa.field(column, pa.int32(), metadata={"PARQUET:field_id": str(field_id)})
            for column, field_id in zip("ab", ids, strict=True)
        ]
        pq.write_table(pa.table([[1], [2]], pa.schema(fields)), tmp_path / f"{name}.parquet")
    assert shared_server.sql(f"SELECT * FROM {files(tmp_path / '*.parquet')}") == [(1, 2)] * 2


def test_paths(shared_server, tmp_path):
    for k, folder in enumerate(["city=Oslo", "city=a%2Fb", "city=__HIVE_DEFAULT_PARTITION__"]):
        write(tmp_path / folder / f"[{k}].parquet", k=[k])
    write(tmp_path / "_temporary" / "a.parquet", k=[9])
    (tmp_path / "city=Oslo" / "_SUCCESS").touch()

    def keys(path):
        rows = shared_server.sql(f"SELECT k FROM {files(path, format='parquet')} ORDER BY k")
        return [k for (k,) in rows]

    assert keys(tmp_path) == keys(tmp_path / "*" / "*") == [0, 1, 2]
    assert keys(tmp_path / "city={Oslo,a*}") == [0, 1]
    assert keys(f"{tmp_path}/city=Oslo/[0].parquet, file://{tmp_path}/_temporary") == [0, 9]
    call = files(tmp_path, format="parquet", columns_from_path="city")
    assert shared_server.sql(f"SELECT * FROM {call} ORDER BY k") == [
        (0, "Oslo"),
        (1, "a/b"),
        (2, None),
    ]
    Table(shared_server, f"AS SELECT * FROM {call}")
    assert shared_server.sql("SELECT k FROM t WHERE city = 'a/b'") == [(1,)]

    call = files(tmp_path, list_files_only=True, list_recursively=True)
    assert set(shared_server.sql(f"SELECT path, size, is_dir FROM {call}")) == {
        (f"file://{path}", 0 if path.is_dir() else path.stat().st_size, path.is_dir())
        for path in tmp_path.rglob("*")
    }


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("none*.parquet", {}, "No files match"),
        ("a.parquet", {"path": "gs://bucket/a", "gcp.gcs.endpoint": "x"}, "scheme 'gs'"),
        ("a.parquet", {"format": "avro"}, "format 'avro' is not supported"),
        ("a.parquet", {"format": "orc"}, "a.parquet is damaged"),
        ("a.parquet", {"format": "csv"}, "it is a Parquet file"),
        ("a.parquet", {"csv.enclose": '"'}, "does not go with the format parquet"),
        ("a.parquet", {"csv.column_seperator": ","}, "Did you mean 'csv.column_separator'"),
        ("a.parquet", {"columns_from_path": "day"}, "no folder named day="),
        ("", {}, "needs the argument 'format'"),
    ],
)
def test_refusals(shared_server, tmp_path, name, options, cause):
    write(tmp_path / "a.parquet", k=[1])
    assert cause in refusal(shared_server, f"SELECT * FROM {files(tmp_path / name, options)}")


@pytest.mark.long
def test_wide_rows_are_copied_within_the_limit(tmp_path):
    count, width = 300, 1 << 20
    values = [f"{i:04}".ljust(width, "x") for i in range(count)]
    pq.write_table(pa.table({"v": values}), tmp_path / "a.parquet", write_batch_size=1)
    with Server(tmp_path / "data", memory_limit="256MB") as server:
        for source, target in [("a.parquet", "b.csv.zst"), ("b.csv.zst", "c.parquet")]:
            server.sql(
                f"INSERT INTO {files(tmp_path / target)} SELECT * FROM {files(tmp_path / source)}"
            )
        assert server.peak_resident_bytes() < 256 << 20
    assert sorted(pq.read_table(tmp_path / "c.parquet")[0].to_pylist()) == values


def test_wide_rows_are_exported_in_the_order_of_their_folders(tmp_path):
    wide = pa.table({"k": range(200), "v": [f"{k:03}" + "x" * 999_997 for k in range(200)]})
    pq.write_table(wide, tmp_path / "in.parquet", compression="zstd")
    target = files(tmp_path / "out", format="parquet", partition_by="p")
    with Server(tmp_path / "data", memory_limit="256MB") as server:
        source = files(tmp_path / "in.parquet")
        server.sql(f"INSERT INTO {target} SELECT k % 2 AS p, k, v FROM {source} ORDER BY p")
    for p in (0, 1):
        [path] = (tmp_path / "out" / f"p={p}").iterdir()
        written = pq.ParquetFile(path).read(["k", "v"]).sort_by("k")
        assert written.equals(wide.take(list(range(p, 200, 2))))
