"""Rows whose columns take each way through the sink's encoder."""

import duckdb
import pyarrow as pa

ROWS = 150_000  # More than a row group.

CODED, PLAIN, BOTH = {"RLE_DICTIONARY"}, {"PLAIN"}, {"RLE_DICTIONARY", "PLAIN"}

# Each column's value in the row i, of which h is a hash, and the pages of its first row group.
CASES = {
    "id": ("i", PLAIN),
    "part": ("(CASE WHEN h % 10 < 8 THEN 0 ELSE h % 37 END)::INT", CODED),
    **{
        f"of_{count}": (f"(hash(i, {count}) % {count})::INT - 7", CODED)
        for count in (1, 2, 3, 5, 17, 33, 65, 200, 300, 1_500, 5_000, 20_000, 40_000)
    },
    "too_many": ("(h % 100000)::BIGINT", PLAIN),
    "sorted_runs": ("i // 4", PLAIN),
    "long_runs": ("CASE WHEN i % 1000 < 990 THEN i // 333 ELSE (h % 400)::BIGINT END", CODED),
    "always_null": ("NULL::INT", PLAIN),
    "late_nulls": ("CASE WHEN i < 100000 OR i % 3 = 0 THEN i % 5 END", CODED),
    "flag": ("CASE WHEN h % 5 > 0 THEN h % 3 = 0 END", PLAIN),
    "real": ("['nan', '-0.0', '0.0', '-inf', '2.5', NULL][1 + (h % 6)::INT]::DOUBLE", CODED),
    "single": ("CASE WHEN i > 140000 AND h % 9 = 0 THEN 'nan' ELSE i / 8 - 9 END::FLOAT", PLAIN),
    "money": ("(((h % 50)::INT - 25) * 1000000.125)::DECIMAL(30, 3)", CODED),
    "word": ("['', 'é', 'a word of some length', NULL][1 + (h % 4)::INT]", CODED),
    "key": ("CASE WHEN h % 7 > 0 THEN md5(i::VARCHAR) END", PLAIN),
    "path": ("repeat('folder/', 20) || i // 20000", CODED),
    "overflows": ("repeat('x', 100) || CASE WHEN i < 60000 THEN h % 9 ELSE i END", BOTH),
    "one_long": ("CASE WHEN i = 70000 THEN repeat('z', 900000) ELSE 'v' || h % 9 END", PLAIN),
    "tags": ("CASE WHEN h % 9 > 0 THEN ['a', NULL, 'b' || h % 40][1:(h % 4)::INT] END", CODED),
    "point": ("CASE WHEN h % 3 > 0 THEN {'x': nullif(i % 7, 0)} END", CODED),
}


def encoding_rows() -> pa.Table:
    columns = ", ".join(f"{sql} AS {name}" for name, (sql, _) in CASES.items())
    query = f"SELECT {columns} FROM (SELECT i, hash(i) AS h FROM range({ROWS}) t(i))"
    with duckdb.connect() as connection:
        return connection.execute(query).to_arrow_table()
