"""Commits any mix of added and removed files to an Iceberg table.

PyIceberg's own commits cannot add delete files, nor carry the operation `replace`. Nor can it write
format version 3, so a table stays at version 2 here, and `as_version_3` shows it to readers.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence

from pyiceberg.avro.file import AvroFile, AvroOutputFile
from pyiceberg.io import OutputFile
from pyiceberg.manifest import (
    MANIFEST_ENTRY_SCHEMAS,
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    ManifestWriterV2,
    _inherit_from_manifest,
    write_manifest_list,
)
from pyiceberg.table import Table
from pyiceberg.table.refs import SnapshotRefType
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, AssertRefSnapshotId, SetSnapshotRefUpdate

from devkit.paths import stored_path


class Vector(DataFile):
    """A deletion vector, with the fields of version 3. Several may share a path."""

    def __hash__(self) -> int:
        return hash((self.file_path, self[_CONTENT_OFFSET]))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Vector)
            and self.file_path == other.file_path
            and self[_CONTENT_OFFSET] == other[_CONTENT_OFFSET]
        )


_CONTENT_OFFSET = 18  # The field's place in the record.


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


class _VectorManifestWriter(_DeleteManifestWriter):
    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"format-version": "3"}

    def new_writer(self) -> AvroOutputFile[ManifestEntry]:
        return AvroOutputFile[ManifestEntry](
            self._output_file, self._with_partition(3), "manifest_entry", metadata=self._meta
        )


# By how the manifest's name starts.
_WRITERS: dict[str, type[ManifestWriterV2]] = {
    "data": ManifestWriterV2,
    "deletes": _DeleteManifestWriter,
    "vectors": _VectorManifestWriter,
}


def commit(
    table: Table,
    operation: Operation,
    added: Sequence[DataFile] = (),
    removed: Collection[DataFile] = (),
) -> None:
    """Makes one snapshot on the main branch. A file without a `spec_id` has the current spec."""
    snapshot_id = table.metadata.new_snapshot_id()
    manifests = manifests_adding(table, snapshot_id, added)
    _commit(table, operation, snapshot_id, manifests, _count_records(added), removed)


def append_manifests(table: Table, snapshot_id: int, manifests: Sequence[ManifestFile]) -> None:
    """The same for manifests of new data files, which were written for this snapshot."""
    records = sum(manifest.added_rows_count or 0 for manifest in manifests)
    _commit(table, Operation.APPEND, snapshot_id, manifests, records, ())


def _commit(
    table: Table,
    operation: Operation,
    snapshot_id: int,
    new_manifests: Sequence[ManifestFile],
    added_records: int,
    removed: Collection[DataFile],
) -> None:
    parent = table.current_snapshot()
    parent_id = parent.snapshot_id if parent else None
    sequence_number = table.metadata.next_sequence_number()

    manifests = list(new_manifests)
    for manifest in parent.manifests(table.io) if parent else []:
        if manifest.has_added_files() or manifest.has_existing_files():
            manifests.append(_manifest_without(table, snapshot_id, manifest, removed))

    manifest_list = _new_avro_file(table, f"snap-{snapshot_id}")
    with write_manifest_list(
        2, manifest_list, snapshot_id, parent_id, sequence_number, "deflate"
    ) as writer:
        writer.add_manifests(manifests)

    snapshot = Snapshot.model_validate(
        {
            "snapshot-id": snapshot_id,
            "parent-snapshot-id": parent_id,
            "sequence-number": sequence_number,
            "manifest-list": manifest_list.location,
            "summary": Summary(operation, **_counters(manifests, added_records, removed)),
            "schema-id": table.metadata.current_schema_id,
        }
    )
    move_main = SetSnapshotRefUpdate.model_validate(
        {"ref-name": "main", "type": SnapshotRefType.BRANCH, "snapshot-id": snapshot_id}
    )
    unchanged = AssertRefSnapshotId.model_validate({"ref": "main", "snapshot-id": parent_id})
    table.catalog.commit_table(
        table, (unchanged,), (AddSnapshotUpdate(snapshot=snapshot), move_main)
    )
    table.refresh()


def as_version_3(table: Table) -> str:
    """Writes the table's metadata as if it had just been upgraded, and returns the new file."""
    metadata = json.loads(stored_path(table.metadata_location).read_text())
    location = f"{table.location()}/metadata/00000-{uuid.uuid4()}.metadata.json"
    stored_path(location).write_text(json.dumps(metadata | {"format-version": 3, "next-row-id": 0}))
    return location


def _count_records(files: Collection[DataFile]) -> int:
    return sum(f.record_count for f in files if f.content == DataFileContent.DATA)


def _counters(
    manifests: Sequence[ManifestFile], added_records: int, removed: Collection[DataFile]
) -> dict[str, str]:
    """The counters that Iceberg's own libraries put in a summary."""
    data = [m for m in manifests if m.content == ManifestContent.DATA]
    deletes = [m for m in manifests if m.content == ManifestContent.DELETES]
    return {
        "added-records": str(added_records),
        "deleted-records": str(_count_records(removed)),
        "total-records": str(
            sum((m.added_rows_count or 0) + (m.existing_rows_count or 0) for m in data)
        ),
        "total-delete-files": str(
            sum((m.added_files_count or 0) + (m.existing_files_count or 0) for m in deletes)
        ),
    }


def manifests_adding(
    table: Table, snapshot_id: int, files: Sequence[DataFile]
) -> list[ManifestFile]:
    groups: dict[tuple[str, int], list[DataFile]] = defaultdict(list)
    for file in files:
        groups[_kind_of(file), getattr(file, "spec_id", table.spec().spec_id)].append(file)

    manifests = []
    for (kind, spec_id), group in groups.items():
        writer = _manifest_writer(table, snapshot_id, kind, spec_id)
        with writer:
            for file in group:
                writer.add(ManifestEntry.from_args(data_file=file))
        manifests.append(writer.to_manifest_file())
    return manifests


def _kind_of(file: DataFile) -> str:
    if isinstance(file, Vector):
        return "vectors"
    return "data" if file.content == DataFileContent.DATA else "deletes"


def _manifest_without(
    table: Table, snapshot_id: int, manifest: ManifestFile, removed: Collection[DataFile]
) -> ManifestFile:
    entries = _live_entries(table, manifest) if removed else []
    if not any(entry.data_file in removed for entry in entries):
        return manifest
    kind = _kind_of(entries[0].data_file)
    writer = _manifest_writer(table, snapshot_id, kind, manifest.partition_spec_id)
    with writer:
        for entry in entries:
            if entry.data_file in removed:
                writer.delete(entry)
            else:
                writer.existing(entry)
    return writer.to_manifest_file()


def _live_entries(table: Table, manifest: ManifestFile) -> list[ManifestEntry]:
    if not stored_path(manifest.manifest_path).name.startswith("vectors"):
        return manifest.fetch_manifest_entry(table.io)
    with AvroFile[ManifestEntry](
        table.io.new_input(manifest.manifest_path),
        MANIFEST_ENTRY_SCHEMAS[3],
        read_types={-1: ManifestEntry, 2: Vector},
        read_enums={0: ManifestEntryStatus, 101: FileFormat, 134: DataFileContent},
    ) as entries:
        live = [entry for entry in entries if entry.status != ManifestEntryStatus.DELETED]
    return [_inherit_from_manifest(entry, manifest) for entry in live]


def _manifest_writer(table: Table, snapshot_id: int, kind: str, spec_id: int) -> ManifestWriterV2:
    output = _new_avro_file(table, kind)
    return _WRITERS[kind](table.specs()[spec_id], table.schema(), output, snapshot_id, "deflate")


def _new_avro_file(table: Table, prefix: str) -> OutputFile:
    return table.io.new_output(f"{table.location()}/metadata/{prefix}-{uuid.uuid4()}.avro")
