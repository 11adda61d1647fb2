"""Tasks: their clients, schedules and chains, through restarts and crashes."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import refused
from pymysql.constants import CLIENT

from devkit.runs import find_runs
from devkit.server import HOST, PATIENCE_SECONDS, PROGRAM, wait_until

STEP = "task.before_statement"
DAY = 86_400_000_000
SETUP = "CREATE DATABASE db; USE db; CREATE TABLE log (note STRING);\n"
TWO_STEPS = """CREATE TASK t AS
BEGIN
  -- One; and then
  INSERT INTO log SELECT CASE WHEN true THEN 'a;' END;
  BEGIN; INSERT INTO log VALUES ('b'); COMMIT;
END"""
READ = "EXECUTE TASK t; SELECT note FROM log ORDER BY 1;"


@pytest.fixture
def db(server):
    for statement in SETUP.split(";")[:-1]:
        server.sql(statement)
    return server


def logging(note):
    return f"INSERT INTO db.log VALUES ('{note}')"


def notes(server):
    return sorted(note for (note,) in server.sql("SELECT note FROM db.log"))


def runs(server, task):
    """Oldest first."""
    return find_runs(server, f"TASK_NAME = '{task}'")[::-1]


def states(server, task):
    return [run.state for run in runs(server, task)]


def wait_for(server, task, expected):
    wait_until(lambda: states(server, task) == expected, f"the runs of {task} to be {expected}")


def execute(server, task):
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"EXECUTE TASK {task}")


def age(server, task, *times):
    """Moves times of a stopped server's task two days back."""
    with closing(sqlite3.connect(server.data_dir / "catalog.db")) as catalog, catalog:
        [(text,)] = catalog.execute("SELECT definition FROM tasks WHERE name = ?", [task])
        stored = json.loads(text)
        stored |= {time: stored[time] - 2 * DAY for time in times}
        catalog.execute(
            "UPDATE tasks SET definition = ? WHERE name = ?", [json.dumps(stored), task]
        )


def run_program(command, script):
    return subprocess.run(
        command, input=script, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


@pytest.mark.not_in(because="it runs `freshet sql` on the data directory")
def test_a_body_works_as_typed_in_freshet_sql(tmp_path):
    command = [PROGRAM, "sql", "--data-dir", tmp_path, "-N"]
    result = run_program(command, f"{SETUP}{TWO_STEPS};\n{READ}")
    assert (result.stdout.splitlines()[1:], result.stderr) == (["a;", "b"], "")

    # The program does not exit before a submitted task and its follower have run.
    script = f"""SUBMIT TASK once AS {logging("c")};
        CREATE TASK u AFTER t AS {logging("d")}; EXECUTE TASK t"""
    assert "runs once" in run_program(command, script).stderr
    result = run_program(command, "SELECT note FROM db.log ORDER BY 1")
    assert result.stdout.split() == ["a;", "a;", "b", "b", "c", "d"]


def test_a_body_works_among_a_drivers_statements(server):
    with server.connect(client_flag=CLIENT.MULTI_STATEMENTS) as connection:
        cursor = connection.cursor()
        cursor.execute(f"{SETUP}{TWO_STEPS}; {READ}")
        while cursor.nextset():
            rows = cursor.fetchall()
    assert rows == (("a;",), ("b",))


def test_the_mysql_client_needs_a_delimiter_and_is_told_so(db):
    command = ["mysql", "--no-defaults", "-h", HOST, "-P", str(db.mysql_port), "-uroot", "-N", "db"]
    result = run_program(command, f"{TWO_STEPS};")
    assert result.returncode != 0 and "DELIMITER //" in result.stderr
    assert (db.sql("SHOW TASKS"), notes(db)) == ([], [])
    assert "DELIMITER //" in run_program(command, "END;").stderr

    result = run_program(command, f"DELIMITER //\n{TWO_STEPS} //\nDELIMITER ;\n{READ}")
    assert (result.stdout.splitlines()[1:], result.stderr) == (["a;", "b"], "")


@pytest.mark.not_in(because="it opens the SQLite file")
def test_submit_without_a_schedule_runs_once_warns_and_expires(db):
    db.arm(STEP, "pause")
    with db.connect(database="db") as connection, connection.cursor() as cursor:
        cursor.execute("submit /*+set_var(query_timeout=9)*/ task as create table c as select 7 n")
        [(name, status)] = cursor.fetchall()
        assert (status, cursor.warning_count) == ("SUBMITTED", 1)
        assert "runs once" in connection.show_warnings()[0][2]
    # dbt takes a task without a run to have finished.
    assert states(db, name) in (["PENDING"], ["RUNNING"])
    db.disarm(STEP)
    wait_for(db, name, ["SUCCESS"])
    assert db.sql("SELECT * FROM c") == [(7,)]

    db.restart()
    [task] = db.dicts("SHOW TASKS")
    assert (task["EXPIRE_TIME"] - task["CREATE_TIME"]).days == 1
    db.stop()
    age(db, name, "expire_time")
    db.start()
    assert (db.sql("SHOW TASKS"), states(db, name)) == ([], ["SUCCESS"])


def test_show_create_task_makes_the_same_task(db):
    db.sql("SET time_zone = 'Asia/Shanghai', dynamic_overwrite = false")
    db.sql(
        "CREATE TASK `a b` SCHEDULE START('2099-01-01 08:00:00') EVERY 120 MINUTES COMMENT 'it''s' "
        "AS BEGIN SELECT ';'; -- last\nEND"
    )
    shown = "SELECT * EXCLUDE (CREATE_TIME) FROM information_schema.tasks"
    db.restart()
    before, [(_, text)] = db.sql(shown), db.sql("SHOW CREATE TASK `a b`")
    assert "START('2099-01-01 08:00:00') EVERY(INTERVAL 2 HOUR)" in text
    db.sql("DROP TASK `a b`")
    db.sql(text)
    assert db.sql(shown) == before


def test_runs_never_overlap_and_those_that_wait_fold_into_one(db):
    db.arm(STEP, "pause")
    db.sql(f"CREATE TASK t SCHEDULE EVERY 1 SECOND AS {logging('t')}")
    db.sql("CREATE TASK clock SCHEDULE EVERY 3 SECOND AS SELECT 1")
    wait_for(db, "clock", ["RUNNING"])
    assert states(db, "t") == ["RUNNING", "PENDING"]

    db.sql("ALTER TASK t SCHEDULE MANUAL")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(execute, db, "t")
        wait_for(db, "t", ["RUNNING", "PENDING", "MERGED"])
        db.disarm(STEP)
        waiting.result()
    assert (states(db, "t"), notes(db)) == (["SUCCESS", "SUCCESS", "MERGED"], ["t", "t"])


@pytest.mark.not_in(because="it opens the SQLite file")
def test_a_schedule_survives_a_crash_and_missed_ticks_lead_to_one_run(db):
    for name in ("missed", "suspended", "early"):
        db.sql(f"CREATE TASK {name} SCHEDULE EVERY 1 HOUR AS {logging(name)}")
    db.sql("ALTER TASK suspended SUSPEND")
    db.kill()
    for name in ("missed", "suspended"):
        age(db, name, "create_time", "trigger_time")
    db.start()
    wait_for(db, "missed", ["SUCCESS"])
    assert states(db, "suspended") == []

    db.restart()
    db.sql("ALTER TASK suspended RESUME")
    wait_for(db, "suspended", ["SUCCESS"])
    assert (states(db, "missed"), notes(db)) == (["SUCCESS"], ["missed", "suspended"])


@pytest.mark.parametrize(("verb", "why"), [("ALTER TASK t SUSPEND", "sus"), ("DROP TASK t", "dro")])
def test_suspending_or_dropping_cancels_the_run(db, verb, why):
    db.arm(STEP, "pause 2")
    db.sql(f"SUBMIT TASK t AS BEGIN BEGIN; {logging('undone')}; COMMIT; END")
    db.wait_reached(STEP)
    db.sql(verb)
    [run] = runs(db, "t")
    assert (run.state, run.extra["failedStatement"], notes(db)) == ("FAILED", 3, [])
    assert f"its task was {why}" in run.columns["ERROR_MESSAGE"]


def test_a_crash_leaves_a_record_of_how_far_the_run_came(db):
    db.sql(f"CREATE TASK t AS BEGIN {logging('a')}; {logging('b')}; END")
    db.sql(f"CREATE TASK follower AFTER t AS {logging('c')}")
    db.arm(STEP, "kill 1")
    with pytest.raises(Exception, match="Lost connection"):
        db.sql("EXECUTE TASK t")
    db.wait()
    db.disarm(STEP)
    db.start()
    [run] = runs(db, "t")
    assert (run.state, run.extra["currentStatement"], notes(db)) == ("FAILED", 2, ["a"])
    assert "interrupted" in run.columns["ERROR_MESSAGE"]
    assert states(db, "follower") == []


def test_a_task_follows_the_success_of_all_its_predecessors(db):
    db.sql("CREATE TASK root AS SELECT 1")
    db.sql("CREATE TASK one AFTER root AS SELECT 1")
    db.sql("CREATE TASK other AFTER root AS SELECT * FROM missing")
    db.sql(f"CREATE TASK last AFTER one, other AS {logging('last')}")
    db.sql("EXECUTE TASK root")
    wait_for(db, "one", ["SUCCESS"])
    wait_for(db, "other", ["FAILED"])
    assert states(db, "last") == []

    db.sql("CREATE TABLE missing (n INT)")
    db.restart()
    db.sql("EXECUTE TASK other")
    wait_for(db, "last", ["SUCCESS"])

    # Both have to succeed anew.
    db.sql("EXECUTE TASK one")
    assert states(db, "last") == ["SUCCESS"]
    db.sql("EXECUTE TASK other")
    wait_for(db, "last", ["SUCCESS"] * 2)
    assert notes(db) == ["last"] * 2


def test_a_failed_round_does_not_put_a_follower_out_of_step(db):
    db.sql("CREATE TASK root AS SELECT 1")
    db.sql("CREATE TASK slow AFTER root AS SELECT 1")
    db.sql("CREATE TASK quick AFTER root AS SELECT * FROM missing")
    db.sql("CREATE TASK last AFTER slow, quick AS SELECT 1")
    db.sql("EXECUTE TASK root")
    wait_for(db, "slow", ["SUCCESS"])
    wait_for(db, "quick", ["FAILED"])

    db.sql("ALTER TASK quick AS SELECT 1")
    db.sql("ALTER TASK slow AS INSERT INTO log VALUES ('slow')")
    db.arm("write.before_commit", "pause")
    db.sql("EXECUTE TASK root")
    wait_for(db, "quick", ["FAILED", "SUCCESS"])
    assert states(db, "last") == []
    db.disarm("write.before_commit")
    wait_for(db, "last", ["SUCCESS"])


def test_a_followers_turn_survives_a_crash_and_a_suspension(db):
    db.sql("CREATE TASK first AS SELECT 1")
    db.sql(f"CREATE TASK second AFTER first AS {logging('second')}")
    db.arm(STEP, "pause 1 1")
    db.sql("EXECUTE TASK first")
    db.wait_reached(STEP)
    db.sql("EXECUTE TASK first")
    assert states(db, "second") == ["RUNNING", "PENDING"]
    db.kill()
    db.disarm(STEP)
    db.start()
    wait_for(db, "second", ["FAILED", "FAILED", "SUCCESS"])

    db.sql("ALTER TASK second SUSPEND")
    db.sql("EXECUTE TASK first")
    db.sql("EXECUTE TASK first")
    db.sql("ALTER TASK second RESUME")
    wait_for(db, "second", ["FAILED", "FAILED", "SUCCESS", "SUCCESS"])
    db.restart()
    assert (len(runs(db, "second")), notes(db)) == (4, ["second"] * 2)


def test_tasks_and_refreshes_share_the_slots_and_cannot_deadlock_on_them(db):
    db.sql("CREATE MATERIALIZED VIEW low REFRESH DEFERRED MANUAL AS SELECT note FROM log")
    db.sql("CREATE MATERIALIZED VIEW top REFRESH DEFERRED MANUAL AS SELECT count(*) n FROM low")
    db.arm(STEP, "pause")
    for n in range(5):
        refresh = f"REFRESH MATERIALIZED VIEW {'low' if n == 1 else 'top CASCADE'} WITH SYNC MODE"
        db.sql(f"SUBMIT TASK t{n} AS BEGIN {logging(n)}; {refresh}; END")
    wait_until(lambda: len(find_runs(db, "STATE = 'RUNNING'")) == 4, "the slots to fill")
    [(queued,)] = db.sql("REFRESH MATERIALIZED VIEW top")
    [run] = find_runs(db, f"QUERY_ID = '{queued}'")
    assert "a free slot" in run.extra["waitingFor"]

    db.disarm(STEP)
    for n in range(5):
        wait_for(db, f"t{n}", ["SUCCESS"])
    db.sql("REFRESH MATERIALIZED VIEW top WITH SYNC MODE")
    assert db.sql("SELECT n FROM top") == [(5,)]


def test_a_failed_refresh_stops_the_body(db):
    db.sql("CREATE MATERIALIZED VIEW v REFRESH DEFERRED MANUAL AS SELECT count(*) n FROM log")
    db.sql(f"CREATE TASK t AS BEGIN REFRESH MATERIALIZED VIEW v; {logging('after')}; END")
    db.arm("refresh.before_commit", "disk_full")
    with refused(r"Statement 1 of 2 \(REFRESH MATERIALIZED VIEW v\) failed: .*(space|full)"):
        db.sql("EXECUTE TASK t")
    assert notes(db) == []
    [refresh] = find_runs(db, "TASK_NAME LIKE 'mv-%'")
    assert refresh.state == "FAILED"
    assert f"for the task t, in its run {runs(db, 't')[0].id}" in refresh.extra["reason"]
