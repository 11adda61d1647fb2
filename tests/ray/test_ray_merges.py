"""Keyed merges, dictionaries and compaction on Ray.

Inputs come in three files or more, so that even these few rows go through rounds of regrouping.
"""

import os
import random
import re
import signal
from contextlib import contextmanager

import pyarrow as pa
import pytest
from harness import columns, refused

from devkit.lake import append, live_files, read_rows
from devkit.oracle import assert_same_rows
from tests.ray.killing import paused_at, repeating

EVENTS = columns(seq=pa.int64(), k=pa.int64(), v=pa.int64(), note=pa.string())
HOT_KEY = 7


def events(first, count, keys=40):
    """Half of them have one key."""
    chance = random.Random(first)
    return [
        (
            seq,
            HOT_KEY if seq % 2 else chance.randrange(keys),
            chance.randrange(1000),
            chance.choice([None, f"note {seq}"]),
        )
        for seq in range(first, first + count)
    ]


def add_files(table, rows, files=3):
    """Each has rows from all over the list."""
    for file in range(files):
        append(table, rows[file::files])


def remote_units(server):
    text = server.request("GET", "/metrics").text
    return float(re.search(r'^freshet_ray_units_total\{outcome="done"\} (\S+)', text, re.M)[1])


@contextmanager
def on_ray(server, least_units):
    before = remote_units(server)
    yield
    assert remote_units(server) - before >= least_units


def steps_of(site, statement):
    """Runs it, and gives its profile."""
    site.sql("SET enable_profile = true")
    site.sql(statement)
    [(query_id,)] = site.sql("SELECT last_query_id()")
    return site.server.request("GET", f"/api/profile?query_id={query_id}").text


def load(site, rows, **headers):
    body = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    reply = site.server.request("PUT", "/api/mv/t/_stream_load", body, headers, ("root", "")).json()
    assert reply["Status"] == "Success", reply


def test_counters_and_extremes_are_merged_through_s3(ray_s3_site):
    site = ray_s3_site
    source = site.table("events", EVENTS)
    add_files(source, events(0, 300))
    view = site.view(
        "SELECT k, count(*), sum(v), min(v), max(note) FROM lake.db.events GROUP BY k",
        refresh_mode="INCREMENTAL",
    )
    build = view.refresh_and_check("recompute")
    assert build.extra["ranOn"] == "ray" and build.extra["bytesExchanged"] > 0

    source.delete("v < 200")  # Many keys lose their least value.
    add_files(source, events(300, 60, keys=60))
    view.refresh_and_check("delta")
    append(source, [(400, 3, 1, "zz")])  # So few keys are sent to the stored rows.
    view.refresh_and_check("delta")
    view.check_iceberg()


def test_counters_are_tallied_on_a_shared_disk_though_units_are_lost(ray_site):
    site = ray_site
    site.sql("SET GLOBAL ray_min_input_bytes = 1")
    site.sql("SET ray_min_input_bytes = 1")
    source = site.table("events", EVENTS)
    add_files(source, events(0, 120_000, keys=5000))
    view = site.view(
        "SELECT k, count(*), sum(v) FROM lake.db.events GROUP BY k", refresh_mode="INCREMENTAL"
    )
    build = view.refresh_and_check("recompute")
    source.delete("v < 900")
    killed = []

    def kill_every_third_unit_once_it_has_written():
        for unit in paused_at(site.server, "worker.before_reply"):
            os.kill(unit, signal.SIGKILL)
            killed.append(unit)
            site.server.arm("worker.before_reply", "pause 2 1")

    site.server.arm("worker.before_reply", "pause 0 1")
    with repeating(kill_every_third_unit_once_it_has_written):
        delta = view.refresh_and_check("delta")
    site.server.disarm("worker.before_reply")
    assert delta.extra["unitsLost"] == len(killed) > 1
    for run in (build, delta):
        assert run.extra["remoteUnits"] == run.extra["units"]
        profile = site.server.request("GET", f"/api/profile?query_id={run.id}").text
        assert "Add up tallies" in profile


def test_bitmaps_are_united(ray_site):
    source = ray_site.table("events", EVENTS)
    add_files(source, events(0, 300))
    view = ray_site.view(
        "SELECT k, bitmap_union(to_bitmap(v)) AS seen FROM lake.db.events GROUP BY k",
        refresh_mode="INCREMENTAL",
    )

    def refresh():
        assert view.refresh().extra["ranOn"] == "ray"
        assert_same_rows(
            ray_site.sql(f"SELECT k, bitmap_count(seen) FROM {view.name}"),
            ray_site.expected("SELECT k, count(DISTINCT v) FROM lake.db.events GROUP BY k"),
        )

    refresh()
    add_files(source, events(300, 90))
    refresh()
    source.delete("seq < 20")
    refresh()


@pytest.mark.parametrize("version", [2, 3])
def test_upserts_keep_the_last_row_of_each_key(ray_site, version):
    site = ray_site
    site.sql(
        "CREATE TABLE mv.t (k BIGINT, v BIGINT, note STRING DEFAULT 'new') PRIMARY KEY (k) "
        f"PROPERTIES ('format-version' = '{version}')"
    )
    rows = events(0, 300, keys=90)
    add_files(site.table("events", EVENTS), rows)
    insert = "INSERT INTO mv.t SELECT k, v, note FROM lake.db.events WHERE {} ORDER BY seq"
    site.sql(insert.format("seq < 200"))
    assert "Regroup temporary rows" in steps_of(site, insert.format("seq >= 200"))
    model = {k: (v, note) for _, k, v, note in rows}

    with on_ray(site.server, 8):
        load(site, [(k, -k) for k in range(80, 100)], columns="k, v", partial_update="true")
    model |= {k: (-k, model.get(k, (0, "new"))[1]) for k in range(80, 100)}
    # The hot key is deleted between two writes, and key 8 after one.
    changes = [(HOT_KEY, 1, "a", 0), (HOT_KEY, 2, "b", 1), (8, 3, "c", 0)]
    load(site, [*changes, (HOT_KEY, 4, "d", 0), (8, 5, "e", 1)], columns="k, v, note, __op")
    model[HOT_KEY] = (4, "d")
    model.pop(8, None)

    expected = [(k, *values) for k, values in model.items()]
    assert_same_rows(site.sql("SELECT * FROM mv.t"), expected)
    assert_same_rows(read_rows(site.server.rest_catalog().load_table("mv.t")), expected)


@pytest.mark.parametrize("has_bitmap", [False, True])
def test_an_aggregate_table_is_aggregated_in_parts(ray_site, has_bitmap):
    site = ray_site
    column, value, shown, expected = (
        ("BITMAP BITMAP_UNION", "to_bitmap(v)", "bitmap_count(more)", "count(DISTINCT v)")
        if has_bitmap
        else ("DECIMAL(9, 1) SUM", "v", "more", "sum(v)::DECIMAL(9, 1)")
    )
    site.sql(
        "CREATE TABLE mv.t (k BIGINT, total INT SUM, low BIGINT MIN, last STRING REPLACE, "
        f"known STRING REPLACE_IF_NOT_NULL, more {column}) AGGREGATE KEY (k)"
    )
    add_files(site.table("events", EVENTS), events(0, 300))
    for condition in ("seq < 200", "seq >= 200"):
        with on_ray(site.server, 8):
            site.sql(
                f"INSERT INTO mv.t SELECT k, v, v, note, note, {value} FROM lake.db.events "
                f"WHERE {condition} ORDER BY seq"
            )
    assert_same_rows(
        site.sql(f"SELECT k, total, low, last, known, {shown} FROM mv.t"),
        site.expected(
            f"SELECT k, sum(v), min(v), arg_max_null(note, seq), arg_max(note, seq), {expected} "
            "FROM lake.db.events GROUP BY k"
        ),
    )


def test_only_the_whole_sum_must_fit_its_column(ray_site):
    most = 2**31 - 1
    ray_site.sql("CREATE TABLE mv.t (k INT, total INT SUM) AGGREGATE KEY (k)")
    ray_site.sql(
        "INSERT INTO mv.t VALUES " + ", ".join([f"(1, {most})"] * 9 + [f"(1, -{most})"] * 8)
    )
    assert ray_site.sql("SELECT * FROM mv.t") == [(1, most)]
    with refused("SUM in column 'total' does not fit"):
        ray_site.sql("INSERT INTO mv.t VALUES (1, 1), (2, 1)")


def test_ids_follow_the_input_without_gaps(ray_site):
    site = ray_site
    site.sql("CREATE TABLE mv.t (k BIGINT, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k)")
    rows = events(0, 300, keys=120)
    add_files(site.table("events", EVENTS), rows)
    for condition in ("seq < 150", "true"):
        with on_ray(site.server, 12):
            site.sql(
                f"INSERT INTO mv.t (k) SELECT k FROM lake.db.events WHERE {condition} ORDER BY seq"
            )
    first_seen = dict.fromkeys(k for _, k, _, _ in rows)
    assert site.sql("SELECT id, k FROM mv.t ORDER BY id") == list(enumerate(first_seen, 1))


def test_new_keys_of_a_dictionary_are_numbered_in_their_order(ray_site):
    site = ray_site
    site.sql("CREATE TABLE mv.words (word STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (word)")
    site.sql("CREATE TABLE mv.t (seq BIGINT, id BIGINT)")
    rows = events(0, 300, keys=120)
    add_files(site.table("events", EVENTS), rows)
    ids, expected = {}, []
    for first, end in ((0, 150), (150, 300)):
        with on_ray(site.server, 12):
            site.sql(
                "INSERT INTO mv.t SELECT seq, dict_encode('mv.words', concat('w', k)) "
                f"FROM lake.db.events WHERE seq >= {first} AND seq < {end}"
            )
        for word in sorted({f"w{k}" for _, k, _, _ in rows[first:end]}):
            ids.setdefault(word, len(ids) + 1)
        expected += [(seq, ids[f"w{k}"]) for seq, k, _, _ in rows[first:end]]
    assert_same_rows(site.sql("SELECT word, id FROM mv.words"), ids.items())
    assert_same_rows(site.sql("SELECT * FROM mv.t"), expected)


def test_one_partition_is_compacted_by_several_units_in_one_commit(ray_site):
    site = ray_site
    rows = events(0, 600)
    table = site.table("events", EVENTS)
    add_files(table, rows, files=6)
    two_files = 2 * max(file.file_size_in_bytes for file in live_files(table))
    snapshots = len(table.snapshots())
    with on_ray(site.server, 3):
        site.sql(f"ALTER TABLE lake.db.events EXECUTE rewrite_data_files(batch_size = {two_files})")
    table.refresh()
    assert (len(live_files(table)), len(table.snapshots())) == (3, snapshots + 1)
    assert_same_rows(read_rows(table), rows)
