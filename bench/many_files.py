"""The rollup's source with a million files, in a few hundred megabytes.

The metadata is real and whole. The files are real too, but few: each manifest lists a folder of its
own, and all those folders are links to one.
"""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.avro.decoder import new_decoder
from pyiceberg.manifest import DataFile, ManifestFile
from pyiceberg.table import Table

from devkit import ad_events, snapshots
from devkit.changes import write_data_files
from devkit.lake import Lake, local_path

ROWS_PER_FILE = 13_000

# So many have other rows. Fewer would let manifests compress better than real ones do.
_DISTINCT_FILES = 50
_FOLDER = "folder-{:06}"
_MARKER_BYTES = 16
_ENTRIES_PER_BLOCK = 50


@dataclass(frozen=True)
class Source:
    # Metadata files. The empty table's, and the later ones by their number of manifests.
    start: str
    versions: dict[int, str]
    data_folder: str
    names: list[str]  # Of the files in each manifest.

    def paths(self, manifests: int) -> Iterator[str]:
        for number in range(manifests):
            folder = f"{self.data_folder}/{_FOLDER.format(number)}"
            yield from (f"{folder}/{name}" for name in self.names)


def source(cache: Path, files_per_manifest: int, sizes: Sequence[int]) -> Source:
    """`sizes` count manifests, and ascend. The table is written once, and kept."""
    name = f"many-files-{'-'.join(map(str, sizes))}x{files_per_manifest}x{ROWS_PER_FILE}"
    folder, index = cache / name, cache / name / "source.json"
    # Iceberg tables cannot be moved.
    if not index.exists() or f'"{folder}/' not in index.read_text():
        shutil.rmtree(folder, ignore_errors=True)
        index.write_text(json.dumps(vars(_write(Lake(folder), files_per_manifest, sizes))))
    stored = json.loads(index.read_text())
    versions = {int(size): version for size, version in stored["versions"].items()}
    return Source(stored["start"], versions, stored["data_folder"], stored["names"])


def _write(lake: Lake, files_per_manifest: int, sizes: Sequence[int]) -> Source:
    print(f"Writing metadata for {sizes[-1] * files_per_manifest:,} files", flush=True)
    table = ad_events.create_table(lake)
    start = table.metadata_location
    files = _write_first_folder(table, files_per_manifest)
    first_folder = local_path(files[0].file_path).parent
    versions = {}
    for begin, end in zip([0, *sizes], sizes, strict=False):
        for number in range(max(begin, 1), end):
            first_folder.with_name(_FOLDER.format(number)).symlink_to(first_folder.name)
        snapshot_id = table.metadata.new_snapshot_id()
        [model] = snapshots.manifests_adding(table, snapshot_id, files)
        snapshots.append_manifests(table, snapshot_id, list(_copies(model, range(begin, end))))
        versions[end] = table.metadata_location
    names = [local_path(file.file_path).name for file in files]
    return Source(start, versions, str(first_folder.parent), names)


def _write_first_folder(table: Table, count: int) -> list[DataFile]:
    distinct = [
        write_data_files(table, ad_events.events(batch, ROWS_PER_FILE))[0]
        for batch in range(min(count, _DISTINCT_FILES))
    ]
    folder = f"{distinct[0].file_path.rpartition('/')[0]}/{_FOLDER.format(0)}"
    local_path(folder).mkdir()
    files = []
    for number in range(count):
        file = distinct[number % len(distinct)]
        path = f"{folder}/00000-{number}-{uuid.uuid4()}.parquet"
        os.link(local_path(file.file_path), local_path(path))
        files.append(DataFile(*(path if x == file.file_path else x for x in file._data)))
    return files


def _copies(model: ManifestFile, folders: Iterable[int]) -> Iterator[ManifestFile]:
    """The first folder's manifest, for each of these. PyIceberg would take many minutes."""
    header, marker, entries = _read_avro(local_path(model.manifest_path).read_bytes())
    blocks = [
        entries[first : first + _ENTRIES_PER_BLOCK]
        for first in range(0, len(entries), _ENTRIES_PER_BLOCK)
    ]
    for number in folders:
        names = _FOLDER.format(0).encode(), _FOLDER.format(number).encode()
        content = header
        for block in blocks:
            packed = zlib.compress(b"".join(block).replace(*names), level=1, wbits=-15)
            content += _long(len(block)) + _long(len(packed)) + packed + marker
        path = f"{model.manifest_path.removesuffix('.avro')}-{number}.avro"
        local_path(path).write_bytes(content)
        yield ManifestFile(path, len(content), *model._data[2:])


def _read_avro(content: bytes) -> tuple[bytes, bytes, list[bytes]]:
    """Gives the header, the marker and the records. PyIceberg puts each in a block of its own."""
    marker = content[-_MARKER_BYTES:]
    header, *blocks, _ = content.split(marker)
    records = []
    for block in blocks:
        decoder = new_decoder(block)
        assert decoder.read_int() == 1
        records.append(zlib.decompress(decoder.read_bytes(), wbits=-15))
    return header + marker, marker, records


def _long(number: int) -> bytes:
    """Avro's encoding, for a number that is not negative."""
    digits, rest = bytearray(), number * 2
    while rest >= 0x80:
        digits.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*digits, rest])
