"""What lies behind the REST gateway. Either way, Iceberg's own code applies each commit."""

import json
import threading
from collections.abc import Callable
from http.client import HTTPConnection
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from pyiceberg import exceptions
from pyiceberg.catalog import MetastoreCatalog
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest, Table
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import SortOrder

from devkit.server import HOST, PATIENCE_SECONDS

type Answer = tuple[int, Any]
"""The status, and the body as parsed JSON."""

type Backend = Callable[[str, str, Any], Answer]
"""Takes the method, what follows `/v1/` in the URL, and the body as parsed JSON."""

_STATUSES: dict[type[Exception], tuple[int, str]] = {
    exceptions.NoSuchTableError: (404, "NoSuchTableException"),
    exceptions.NoSuchNamespaceError: (404, "NoSuchNamespaceException"),
    exceptions.TableAlreadyExistsError: (409, "AlreadyExistsException"),
    exceptions.NamespaceAlreadyExistsError: (409, "AlreadyExistsException"),
    exceptions.NamespaceNotEmptyError: (409, "NamespaceNotEmptyException"),
    exceptions.CommitFailedException: (409, "CommitFailedException"),
}
_REFUSED: tuple[type[Exception], ...] = (*_STATUSES, ValueError)


def refusal(status: int, kind: str, message: str) -> Answer:
    return status, {"error": {"message": message, "type": kind, "code": status}}


def forwarding_to(uri: str) -> Backend:
    """A REST catalog on loopback."""
    target = urlsplit(uri)

    def ask(method: str, path: str, body: Any) -> Answer:
        connection = HTTPConnection(HOST, target.port, timeout=PATIENCE_SECONDS)
        try:
            text = None if body is None else json.dumps(body)
            connection.request(method, f"{target.path}/v1/{path}", text)
            response = connection.getresponse()
            return response.status, json.loads(response.read() or "null")
        finally:
            connection.close()

    return ask


class PyIcebergBackend:
    """One of PyIceberg's own catalogs, which needs no Java."""

    def __init__(self, catalog: MetastoreCatalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()

    def __call__(self, method: str, path: str, body: Any) -> Answer:
        url = urlsplit(path)
        parts = [unquote(part) for part in url.path.split("/")]
        try:
            with self._lock:
                answer = self._route(method, parts, dict(parse_qsl(url.query)), body)
        except _REFUSED as error:
            return refusal(*_STATUSES.get(type(error), (400, "BadRequestException")), str(error))
        return (204 if answer is None else 200), answer

    def _route(self, method: str, parts: list[str], query: dict[str, str], body: Any) -> Any:
        catalog = self._catalog
        match method, *parts:
            case "GET", "config":
                return {"defaults": {}, "overrides": {}}
            case "GET", "namespaces":
                return {"namespaces": sorted(catalog.list_namespaces(_levels(query.get("parent"))))}
            case "POST", "namespaces":
                catalog.create_namespace(tuple(body["namespace"]))
                return body
            case "GET", "namespaces", space:
                return {"properties": catalog.load_namespace_properties(_levels(space))}
            case "DELETE", "namespaces", space:
                catalog.drop_namespace(_levels(space))
            case "GET", "namespaces", space, "tables":
                names = catalog.list_tables(_levels(space))
                return {"identifiers": [{"namespace": n[:-1], "name": n[-1]} for n in names]}
            case "POST", "namespaces", space, "tables":
                return self._create((*_levels(space), body["name"]), body)
            case "GET", "namespaces", space, "tables", name:
                return _described(catalog.load_table((*_levels(space), name)))
            case "POST", "namespaces", space, "tables", name:
                return self._commit((*_levels(space), name), body)
            case "DELETE", "namespaces", space, "tables", name:
                drop = (
                    catalog.purge_table if query["purgeRequested"] == "true" else catalog.drop_table
                )
                drop((*_levels(space), name))
            case "POST", "tables", "rename":
                old, new = (
                    (*body[k]["namespace"], body[k]["name"]) for k in ("source", "destination")
                )
                catalog.rename_table(old, new)
            case _:
                raise ValueError(f"No route for {method} {'/'.join(parts)}")
        return None

    def _create(self, name: tuple[str, ...], body: Any) -> Any:
        self._catalog.load_namespace_properties(name[:-1])
        if self._catalog.table_exists(name):
            raise exceptions.TableAlreadyExistsError(f"Table already exists: {name}")
        schema = Schema.model_validate(body["schema"])
        spec = PartitionSpec.model_validate(body["partition-spec"])
        order = SortOrder.model_validate(body["write-order"])
        folder = body.get("location") or "/".join((self._catalog.properties["warehouse"], *name))
        properties = body["properties"]
        if body["stage-create"]:
            staged = new_table_metadata(schema, spec, order, folder, properties)
            return {"metadata": json.loads(staged.model_dump_json())}
        return _described(self._catalog.create_table(name, schema, folder, spec, order, properties))

    def _commit(self, name: tuple[str, ...], body: Any) -> Any:
        identifier = {"namespace": name[:-1], "name": name[-1]}
        request = CommitTableRequest.model_validate_json(
            json.dumps(body | {"identifier": identifier})
        )
        named = cast(Table, SimpleNamespace(name=lambda: name))  # It may not exist yet.
        self._catalog.commit_table(named, request.requirements, request.updates)
        return _described(self._catalog.load_table(name))


def _levels(namespace: str | None) -> tuple[str, ...]:
    return tuple(namespace.split("\x1f")) if namespace else ()


def _described(table: Table) -> dict[str, Any]:
    metadata = json.loads(table.metadata.model_dump_json())
    return {"metadata-location": table.metadata_location, "metadata": metadata}
