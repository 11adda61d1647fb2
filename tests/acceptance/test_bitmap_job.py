"""Distinct devices for each hour, in each form of the job that ends in a view."""

import itertools
import random
from collections import defaultdict
from datetime import datetime

import pyarrow as pa
import pytest
from harness import columns, is_killed

from devkit import changes
from devkit.lake import append, read_rows

HOURLY = """SELECT date_trunc('hour', seen_at) AS hour, bitmap_union(to_bitmap({})) AS devices
    FROM lake.db.events {} GROUP BY 1"""
FORMS = {
    "join": HOURLY.format("id", "JOIN mv.ids USING (device)"),
    "dict_mapping": HOURLY.format("dict_mapping('mv.ids', device)", ""),
    "dict_encode": HOURLY.format("dict_encode('mv.ids', device)", ""),
}


class Job:
    def __init__(self, site, form, partition_by="hour", mode="INCREMENTAL"):
        self.site = site
        self.has_task = form != "dict_encode"
        self.random = random.Random(form)
        self.hour = 0
        self.ids = {}
        schema = columns(device=pa.string(), seen_at=pa.timestamp("us"))
        self.events = site.table("events", schema, partition_by=[("seen_at", "hour")])
        site.sql(
            "CREATE TABLE mv.ids (device STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (device)"
        )
        self.view = site.view(FORMS[form], partition_by, refresh_mode=mode)
        if self.has_task:
            site.sql(f"""CREATE TASK hourly AS BEGIN
                INSERT INTO mv.ids (device) SELECT DISTINCT device FROM lake.db.events;
                REFRESH MATERIALIZED VIEW {self.view.name} WITH SYNC MODE; END""")

    def new_events(self):
        """Those of the next hour, with new devices among them, and a few late ones."""
        self.hour += 1
        latest = min(self.hour, 23)
        hours = [latest] * 60 + [self.random.randint(0, latest) for _ in range(3)]
        devices = [f"d{self.random.randrange(20 + 10 * self.hour)}" for _ in hours]
        devices[0] = f"new{self.hour}"
        return [
            (device, datetime(2026, 5, 4, hour, self.random.randrange(60)))
            for device, hour in zip(devices, hours, strict=True)
        ]

    def add_and_delete_events(self):
        """Some devices keep other events in an hour in which they lose one."""
        changes.delete_positions(
            self.events,
            lambda data: [self.random.randrange(data.num_rows)] if data.num_rows > 10 else [],
            append=self.new_events(),
        )

    def run(self):
        if self.has_task:
            self.site.sql("EXECUTE TASK hourly")
        else:
            self.view.refresh()

    def expected(self):
        hours = defaultdict(set)
        for device, seen_at in read_rows(self.events):
            hours[seen_at.replace(minute=0)].add(device)
        return hours

    def stored(self):
        """The view's devices. On the way it checks that ids are dense, and have not changed."""
        ids = dict(self.site.sql("SELECT id, device FROM mv.ids"))
        assert sorted(ids) == list(range(1, len(set(ids.values())) + 1))
        assert self.ids.items() <= ids.items()
        self.ids = ids
        rows = self.site.sql(f"SELECT hour, bitmap_to_string(devices) FROM {self.view.name}")
        assert len(dict(rows)) == len(rows)
        return {hour: {ids[int(id)] for id in text.split(",")} for hour, text in rows}

    def check(self):
        expected = self.expected()
        assert self.stored() == expected
        total = len(set().union(*expected.values()))
        assert self.site.sql(f"SELECT bitmap_union_count(devices) FROM {self.view.name}") == [
            (total,)
        ]

    def survives(self, point, skip):
        """Whether a kill struck. More events come before the job next runs."""
        old = self.stored()
        self.add_and_delete_events()
        if not is_killed(self.site.server, self.run, point, skip):
            return False
        assert self.stored() in (old, self.expected()), (point, skip)
        append(self.events, self.new_events())
        self.run()
        self.check()
        assert self.view.runs()[0].strategies == {"delta"}
        return True


def built(site, form, *options):
    job = Job(site, form, *options)
    append(job.events, job.new_events())
    job.run()
    job.check()
    return job


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("partition_by", "mode"),
    [pytest.param("hour", "INCREMENTAL", marks=pytest.mark.long), (None, "AUTO")],
)
def test_late_and_deleted_events(site, form, partition_by, mode):
    job = built(site, form, partition_by, mode)
    append(job.events, job.new_events())
    job.run()
    job.check()
    assert job.view.runs()[0].strategies == {"delta"}
    job.add_and_delete_events()
    job.run()
    job.check()
    # Every file has lost a row, so AUTO may find recomputing cheaper.
    assert mode == "AUTO" or job.view.runs()[0].strategies == {"delta"}
    job.events.delete("seen_at < '2026-05-04T02:00:00'")
    job.run()
    job.check()
    assert site.sql(f"CHECK MATERIALIZED VIEW {job.view.name}")[0][0] == "OK"


@pytest.mark.parametrize("form", FORMS)
def test_killed_between_the_steps(site, form):
    job = built(site, form)
    first = [("dictionary.before_commit", 0), ("dictionary.after_commit", 0)]
    if job.has_task:
        first = [("task.before_statement", 1)]
    for point, skip in [*first, ("refresh.before_commit", 0)]:
        assert job.survives(point, skip), point


@pytest.mark.long
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "point", ["work.unit", "storage.write", "catalog.before_commit", "catalog.after_commit"]
)
def test_killed_at_each_pass(site, form, point):
    job = built(site, form, None)
    passes = itertools.takewhile(lambda skip: job.survives(point, skip), itertools.count())
    assert list(passes), "the point was never reached"
    job.check()


def test_a_first_build_that_is_killed_keeps_its_ids_and_partitions(site):
    job = Job(site, "dict_encode")
    for _ in range(2):
        append(job.events, job.new_events())
    assert is_killed(site.server, job.run, "dictionary.after_commit", 1)
    newest = max(job.expected())
    assert job.stored() == {newest: job.expected()[newest]}
    job.run()
    job.check()
