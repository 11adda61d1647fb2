"""Which of the view, DML and loading suites run in the deployments on Ray."""

RAY = ("ray", "ray_kills")

# These only query, or test what never reaches a worker.
_WITHOUT_UNITS = {
    *("explain_query", "explain_refresh", "iceberg_reading", "metadata_tables", "pasted_ddl"),
    *("pruning", "rewrite_freshness", "rewrite_shapes", "time_travel", "view_definitions"),
    *("load_http", "load_options", "saved_files", "tally_merge", "key_index"),
}

# These judge rows, so the failed run and the orphans that a killed server leaves do not upset them.
_ABOUT_ROWS = {
    *("aggregates", "bitmap_job", "deletes", "delta_traps_in_queries", "dictionary_views"),
    *("grouping_and_unnest", "joins", "keyed_merge", "random_changes", "random_dml", "ranking"),
    *("subquery_views", "union_views", "views_over_native", "writing"),
}


def runs_in(deployment, test):
    suite = test.path.stem.removeprefix("test_")
    if deployment == "ray_kills":
        return suite in _ABOUT_ROWS
    return deployment != "ray" or suite not in _WITHOUT_UNITS
