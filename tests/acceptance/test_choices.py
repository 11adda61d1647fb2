"""Where SQL leaves the answer open, a view gives the same one whatever its history."""

import random

KEY = "PARTITION BY k ORDER BY x"

CHOICES = [
    f"SELECT * FROM t QUALIFY row_number() OVER ({KEY}) = 1",
    f"SELECT y, row_number() OVER ({KEY} DESC) r FROM t QUALIFY r IN (2, 3)",
    f"SELECT y, sum(y) OVER (PARTITION BY x) s FROM t QUALIFY row_number() OVER ({KEY}) = 1",
    f"SELECT y, lag(y) OVER ({KEY}) a, last_value(y) OVER ({KEY}) b FROM t",
    f"SELECT row_number() OVER ({KEY}) a, ntile(2) OVER (ORDER BY y) b FROM t",
    "SELECT k, y FROM t ORDER BY x LIMIT 4 OFFSET 2",
    "SELECT k, sum(y) s FROM t GROUP BY k ORDER BY k LIMIT 2",
    "SELECT count(*) n FROM (SELECT 1 FROM t LIMIT 12) s",
    "SELECT k, min_by(y, x) a, max_by(y, x) b, any_value(y) c FROM t GROUP BY k",
    "SELECT k, group_concat(y) a, count(DISTINCT x) b FROM t GROUP BY k",
    "SELECT k, (SELECT y FROM t u WHERE u.k = t.x ORDER BY u.x LIMIT 1) v FROM t",
]


def test_a_choice_does_not_depend_on_the_history(site):
    draw = random.Random(1)
    site.sql("CREATE TABLE mv.t (k INT, x INT, y INT)")
    views = {
        query: site.view(query.replace("FROM t", "FROM mv.t"), refresh_mode="INCREMENTAL")
        for query in CHOICES
    }
    for step in range(4):
        rows = [", ".join(draw.choices(["NULL", "0", "1", "2"], k=3)) for _ in range(12)]
        site.sql("INSERT INTO mv.t VALUES " + ", ".join(f"({row})" for row in rows))
        if step > 1:
            site.sql(f"DELETE FROM mv.t WHERE {draw.choice('kxy')} = {draw.randrange(3)}")
        for query, view in views.items():
            run = view.refresh()
            assert run.state == "SUCCESS", (query, run.extra)
            assert step == 0 or run.strategies == {"delta"}, (query, run.extra)
            findings = site.sql(f"CHECK MATERIALIZED VIEW {view.name}")
            assert [status for status, *_ in findings] == ["OK"], (query, findings)
