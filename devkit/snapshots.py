"""Commits any mix of added and removed files to an Iceberg v2 table.

PyIceberg's own commits cannot add delete files, nor carry the operation `replace`.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence

from pyiceberg.io import OutputFile
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    ManifestContent,
    ManifestEntry,
    ManifestFile,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table import Table
from pyiceberg.table.refs import SnapshotRefType
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, AssertRefSnapshotId, SetSnapshotRefUpdate


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


def commit(
    table: Table,
    operation: Operation,
    added: Sequence[DataFile] = (),
    removed: Collection[DataFile] = (),
) -> None:
    """Makes one snapshot on the main branch. Added files must be of the current partition spec."""
    parent = table.current_snapshot()
    parent_id = parent.snapshot_id if parent else None
    snapshot_id = table.metadata.new_snapshot_id()
    sequence_number = table.metadata.next_sequence_number()

    manifests = _manifests_adding(table, snapshot_id, added)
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
            "summary": Summary(operation),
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


def _manifests_adding(
    table: Table, snapshot_id: int, files: Sequence[DataFile]
) -> list[ManifestFile]:
    by_content: dict[ManifestContent, list[DataFile]] = defaultdict(list)
    for file in files:
        is_data = file.content == DataFileContent.DATA
        by_content[ManifestContent.DATA if is_data else ManifestContent.DELETES].append(file)

    manifests = []
    for content, group in by_content.items():
        writer = _manifest_writer(table, snapshot_id, content, table.spec().spec_id)
        with writer:
            for file in group:
                writer.add(ManifestEntry.from_args(data_file=file))
        manifests.append(writer.to_manifest_file())
    return manifests


def _manifest_without(
    table: Table, snapshot_id: int, manifest: ManifestFile, removed: Collection[DataFile]
) -> ManifestFile:
    entries = manifest.fetch_manifest_entry(table.io) if removed else []
    if not any(entry.data_file in removed for entry in entries):
        return manifest
    writer = _manifest_writer(table, snapshot_id, manifest.content, manifest.partition_spec_id)
    with writer:
        for entry in entries:
            if entry.data_file in removed:
                writer.delete(entry)
            else:
                writer.existing(entry)
    return writer.to_manifest_file()


def _manifest_writer(
    table: Table, snapshot_id: int, content: ManifestContent, spec_id: int
) -> ManifestWriterV2:
    writer = ManifestWriterV2 if content == ManifestContent.DATA else _DeleteManifestWriter
    output = _new_avro_file(table, "manifest")
    return writer(table.specs()[spec_id], table.schema(), output, snapshot_id, "deflate")


def _new_avro_file(table: Table, prefix: str) -> OutputFile:
    return table.io.new_output(f"{table.location()}/metadata/{prefix}-{uuid.uuid4()}.avro")
