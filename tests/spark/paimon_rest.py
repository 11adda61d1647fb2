"""Stands in for Paimon's REST committer, a module that is not in its bundle.

Paimon writes `v<N>.metadata.json` for its snapshot N. The committer replays each into the
catalog, and first drops and remakes the table there unless that is at snapshot N-1.
"""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

NO_OLD_METADATA = {
    "write.metadata.previous-versions-max": "0",
    "write.metadata.delete-after-commit.enabled": "true",
}


class RestCommitter:
    def __init__(self, uri, metadata_folder, name):
        self._tables = f"{uri}/v1/namespaces/db/tables"
        self._table = f"{self._tables}/{name}"
        self._folder = metadata_folder
        self._name = name

    def drop(self):
        _call("DELETE", f"{self._table}?purgeRequested=false")

    def create(self):
        """With the placeholder schema, since the catalog would renumber Paimon's own field ids."""
        schema = {"type": "struct", "fields": []}
        _call("POST", self._tables, {"name": self._name, "schema": schema})

    def commit(self):
        version = (self._folder / "version-hint.text").read_text().strip()
        paimon = json.loads((self._folder / f"v{version}.metadata.json").read_text())
        known = _call("GET", self._table)["metadata"]
        snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in paimon["snapshots"]}
        updates = []
        if known["snapshots"]:
            new = [id for id in sorted(snapshots) if id > known["current-snapshot-id"]]
        else:
            new = [paimon["current-snapshot-id"]]
            [spec] = paimon["partition-specs"]
            updates += [
                *({"action": "add-schema", "schema": _shifted(s)} for s in paimon["schemas"]),
                {"action": "set-current-schema", "schema-id": -1},
                {"action": "set-properties", "updates": NO_OLD_METADATA},
                # The placeholder's empty spec keeps the id 0, and stays the default.
                {"action": "add-spec", "spec": spec | {"spec-id": 1}},
            ]
        for id in new:
            updates += [
                {"action": "add-snapshot", "snapshot": _shifted(snapshots[id])},
                {
                    "action": "set-snapshot-ref",
                    "ref-name": "main",
                    "type": "branch",
                    "snapshot-id": id,
                },
            ]
        expired = {snapshot["snapshot-id"] for snapshot in known["snapshots"]} - set(snapshots)
        updates += [{"action": "remove-snapshots", "snapshot-ids": [id]} for id in expired]
        _call("POST", self._table, {"requirements": [], "updates": updates})


def _shifted(part):
    """The placeholder has taken the schema id 0."""
    return part | {"schema-id": part["schema-id"] + 1}


def _call(method, url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with urlopen(request) as answer:
            return json.loads(answer.read() or "null")
    except HTTPError as error:
        raise AssertionError(f"{method} {url}: {error.read().decode()[:1000]}") from None
