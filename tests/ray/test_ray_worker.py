"""What a worker is given and what it refuses: credentials, versions and stray input."""

import io
import os
import pty
import struct
import subprocess

import pyarrow as pa
import pytest
from harness import Site, refused, sales_rows
from pyarrow import orc

from devkit.faulty_proxy import FaultyProxy
from devkit.lake import append
from devkit.minio import SECRET_KEY
from devkit.server import PATIENCE_SECONDS, PROGRAM
from tests.lakes.s3_harness import ROLE, Issuer, error, files, parquet


@pytest.fixture
def guarded(minio):
    with FaultyProxy(minio.url) as proxy:
        yield proxy


@pytest.fixture
def issuer(minio, s3_lake, guarded):
    """The lake is reached by a role, whose keys the test can end."""
    issuer = Issuer(minio)
    guarded.add_rule(issuer.guard)
    with FaultyProxy(minio.url) as sts:
        sts.add_rule(issuer.as_sts)
        role = {"aws.s3.iam_role_arn": ROLE, "aws.s3.sts.endpoint": sts.url}
        s3_lake.properties |= minio.properties(guarded.url) | role
        yield issuer


def install(program, content):
    program.unlink(missing_ok=True)
    program.write_bytes(content)
    program.chmod(0o755)


def unit(folder, **options):
    command = [PROGRAM, "unit", "--spill-dir", folder]
    return subprocess.run(
        command, capture_output=True, timeout=PATIENCE_SECONDS, check=False, **options
    )


def test_keys_that_expire_on_a_worker_are_renewed_by_the_server(ray_server, s3_lake, issuer):
    server = ray_server()
    site = Site(server, s3_lake)
    append(site.sales(), sales_rows(amount=5))
    view = site.daily_totals()
    server.arm("worker.start", "pause")
    run_id = view.start_refresh()
    server.wait_reached("worker.start")
    issuer.expire_all()
    server.disarm("worker.start")
    run = view.wait_for(run_id)
    assert run.state == "SUCCESS"
    assert run.extra["unitsLost"] == 0
    assert "units retried" in server.sql(f"SELECT get_query_profile('{run_id}')")[0][0]
    view.check()
    assert len(issuer.ends) == 2
    assert not any(token in server.log() for token in issuer.ends)


def test_a_worker_that_the_store_refuses_fails_the_run_with_the_cause(
    ray_server, s3_lake, issuer, guarded
):
    server = ray_server()
    site = Site(server, s3_lake)
    site.sales()
    view = site.daily_totals()
    site.check("SELECT sum(amount) FROM lake.db.sales")  # Now only workers ask for the files.
    guarded.add_rule(lambda r: error(403, "AccessDenied") if r.matches(r"\.parquet") else None)
    with refused("was refused for the catalog 'lake'"):
        view.refresh()


def test_a_worker_must_have_the_servers_version_and_gets_only_the_keys_that_it_needs(
    ray_server, s3_lake, issuer, minio, tmp_path
):
    program, received = tmp_path / "freshet", tmp_path / "received"
    server = ray_server(fresh_driver=True, settings={"ray_program": program})
    site = Site(server, s3_lake)
    site.sales()
    view = site.daily_totals()

    release = subprocess.check_output([PROGRAM, "--version"]).split()[1]
    other = b"9" + release[1:]
    install(program, PROGRAM.read_bytes().replace(release + b"\0", other + b"\0"))
    with refused(f"server is version {release.decode()}.* worker has version {other.decode()}"):
        view.refresh()

    install(program, f'#!/bin/sh\ntee -a {received} | {PROGRAM} "$@"\n'.encode())
    view.refresh()
    view.check()
    [token] = issuer.ends
    assert token.encode() in received.read_bytes()
    assert SECRET_KEY.encode() not in received.read_bytes()  # With which the role is assumed.
    program.unlink()


def test_the_files_of_each_of_freshets_own_readers_get_their_keys(ray_server, minio):
    bucket, sink, wide = minio.new_bucket(), io.BytesIO(), "w" * 9_000_000
    orc.write_table(pa.table({"text": ["from orc"]}), sink)
    contents = {"csv": b"a line\n", "orc": sink.getvalue(), "parquet": parquet(text=[wide])}
    server = ray_server()
    server.sql("CREATE DATABASE d")
    server.sql("CREATE TABLE d.t (size INT)")
    for kind, content in contents.items():
        minio.write(f"{bucket}/a.{kind}", content)
        source = files(f"{bucket}/a.{kind}", minio.properties(), format=kind)
        insert = f"INSERT INTO d.t SELECT length(c) FROM {source} f(c)"
        server.arm("worker.before_reply", "io_error")
        with refused("worker.before_reply"):  # So it is a worker that reads the file.
            server.sql(insert)
        server.disarm("worker.before_reply")
        server.sql(insert)
    assert server.sql("SELECT size FROM d.t ORDER BY 1") == [(6,), (8,), (len(wide),)]


def test_it_greets_and_ends_with_its_input(tmp_path):
    ended = unit(tmp_path, input=struct.pack("<Ic", 100, b"U") + b"cut short")
    assert ended.returncode == 0
    assert struct.unpack_from("<Ic", ended.stdout) == (len(ended.stdout) - 5, b"H")
    assert list(tmp_path.iterdir()) == []


def test_it_refuses_what_is_not_from_a_server(tmp_path):
    ended = unit(tmp_path, input=b"select 1;\n")
    assert (ended.returncode, b"not one of Freshet's messages" in ended.stderr) == (1, True)
    ends = pty.openpty()
    ended = unit(tmp_path, stdin=ends[1])
    for end in ends:
        os.close(end)
    assert (ended.returncode, b"not for a terminal" in ended.stderr) == (1, True)
