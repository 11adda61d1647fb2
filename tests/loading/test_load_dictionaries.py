"""dict_mapping and dict_encode in Stream Load."""

import pytest
from load_harness import counts

DICTIONARY = "(name STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (name)"


def test_a_missing_key_fails_the_load(db):
    db.create(DICTIONARY, name="d")
    db.sql("INSERT INTO d (name) VALUES ('a'), ('b')")
    db.create("(id BIGINT, n INT) PRIMARY KEY (id)")
    columns = "name, n, __op, id = dict_mapping('d', name)"
    db.loaded("b\t1\t0\na\t2\t0\nb\t3\t0\na\t0\t1\n", columns=columns)
    assert db.rows() == [(2, 3)]
    reply = db.failed("a\t1\t0\nc\t2\t0\n", columns=columns)
    assert f"The key 'c' is not in the dictionary {db.database}.d" in reply["Message"]


@pytest.mark.parametrize(
    ("definition", "derived"),
    [("id BIGINT", ", id = dict_encode('d', name)"), ("id BIGINT AS dict_encode('d', name)", "")],
    ids=["header", "generated"],
)
def test_only_stored_rows_are_encoded(db, definition, derived):
    db.create(DICTIONARY, name="d")
    db.create(f"(k INT, name STRING, {definition}) PRIMARY KEY (k)")
    lines = ["1\tb\t0", "2\ta\t0", "3\tdeleted\t1", "malformed", "99\tunselected\t0", "98\t\\N\t0"]
    reply = db.loaded(
        "\n".join(lines), columns=f"k, name, __op{derived}", where="k < 10", max_filter_ratio="0.5"
    )
    assert counts(reply) == (3, 1, 2)
    assert db.rows() == [(1, "b", 2), (2, "a", 1)]
    assert db.rows("d") == [("a", 1), ("b", 2)]
