"""A table under random deletes of every kind and schema changes, beside a plain model of it."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record
from pyiceberg.types import IntegerType, LongType

from devkit import changes
from devkit.lake import open_parquet, to_arrow
from devkit.paths import stored_path
from devkit.snapshots import as_version_3, commit

SCHEMA = pa.schema(
    {
        "part": pa.string(),
        "k": pa.int32(),
        "tag": pa.string(),
        "n": pa.int64(),
        "s": pa.struct([("x", pa.int32()), ("y", pa.int32())]),
    }
)
PARTS = ["a", "b", None]


@dataclass(frozen=True)
class File:
    data: DataFile
    rows: list  # Of {field id: value}. A struct is a dictionary of the same kind.
    dead: frozenset = field(default_factory=frozenset)
    by_position: frozenset = field(default_factory=frozenset)
    vector: DataFile | None = None


class ModelledTable:
    """Readers see `lake.db.t`, in format version 3. The columns `part`, `k` and `n` always stay."""

    def __init__(self, lake, random):
        self.lake, self.random = lake, random
        self.table = lake.create_table("db.written", SCHEMA)
        self.table.update_spec().add_identity("part").commit()
        self.files = []
        self.history = []
        self.defaults = {}
        self.names = (f"c{n}" for n in range(1000))
        for _ in range(2):
            self.step(self.append)

    def step(self, action=None):
        """Makes one change, and returns its name."""
        deletes = [self.delete_positions, self.delete_by_vectors, self.delete_keys, self.upsert]
        others = [self.append, self.alter, self.alter, self.roll_back, self.remove_file]
        action = action or self.random.choice(deletes * 2 + others)
        action()
        self.history.append((self.table.current_snapshot().snapshot_id, list(self.files)))
        self.lake.point_at("db.t", as_version_3(self.table))
        return action.__name__

    def leaves(self):
        """For each column and member, by its dotted name, the ids on the way to it."""
        paths = {}
        for column in self.table.schema().fields:
            if column.field_type.is_primitive:
                paths[column.name] = [column.field_id]
            for member in getattr(column.field_type, "fields", []):
                paths[f"{column.name}.{member.name}"] = [column.field_id, member.field_id]
        return paths

    def rows(self, names):
        paths = [self.leaves()[name] for name in names]
        return [
            tuple(self._value(row, path) for path in paths)
            for file in self.files
            for position, row in enumerate(file.rows)
            if position not in file.dead
        ]

    def append(self):
        commit(self.table, Operation.APPEND, self._add_files())

    def upsert(self):
        """Equality deletes spare the rows of their own commit, and position deletes do not."""
        added = self._write_keys() + self._add_files()
        commit(self.table, Operation.OVERWRITE, added + self._write_positions())

    def delete_keys(self):
        commit(self.table, Operation.DELETE, self._write_keys() + self._write_keys())

    def delete_positions(self):
        commit(self.table, Operation.DELETE, self._write_positions())

    def delete_by_vectors(self):
        chosen = self.random.sample(range(len(self.files)), min(2, len(self.files)))
        for index in chosen:
            self._kill_some(index)
        old = [self.files[index].vector for index in chosen if self.files[index].vector]
        positions = {self.files[index].data: self.files[index].by_position for index in chosen}
        vectors = changes.write_vectors(self.table, positions)
        for index, vector in zip(chosen, vectors, strict=True):
            self.files[index] = replace(self.files[index], vector=vector)
        commit(self.table, Operation.DELETE, vectors, old)

    def remove_file(self):
        added = self._add_files()
        file = self.files.pop(0)
        commit(self.table, Operation.OVERWRITE, added, [f for f in (file.data, file.vector) if f])

    def roll_back(self):
        snapshot_id, files = self.random.choice(self.history[-4:])
        changes.roll_back(self.table, snapshot_id)
        self.files = list(files)

    def alter(self):
        free = [name for name in self.leaves() if name not in ("part", "k", "n")]
        name, new = self.random.choice(free), next(self.names)
        siblings = [other for other in free if ("." in other) == ("." in name)]
        kind = self.random.choice(["add", "add", "rename", "drop", "move", "widen"])
        with self.table.update_schema() as update:
            if kind == "add":
                path, default = (
                    self.random.choice([(new,), ("s", new)]),
                    self.random.choice([None, 1]),
                )
                update.add_column(path, IntegerType(), default_value=default)
            elif kind == "drop" and len(siblings) > 1:
                update.delete_column(name)
            elif kind == "move":
                update.move_first(name)
            elif kind == "widen" and self.table.schema().find_type(name) == IntegerType():
                update.update_column(name, LongType())
            else:
                update.rename_column(name, new)
        if kind == "add":
            self.defaults[self.leaves()[".".join(path)][-1]] = default

    def _value(self, row, path):
        for field_id in path:
            row = None if row is None else row.get(field_id, self.defaults.get(field_id))
        return row

    def _random_value(self, column):
        if column.name == "part":
            return self.random.choice(PARTS)
        if self.random.random() < 0.15:
            return None
        if not column.field_type.is_primitive:
            return {member.name: self._random_value(member) for member in column.field_type.fields}
        number = self.random.randrange(8)
        return str(number) if str(column.field_type) == "string" else number

    def _add_files(self):
        columns = self.table.schema().fields
        rows = [tuple(map(self._random_value, columns)) for _ in range(60)]
        added = changes.write_data_files(self.table, to_arrow(self.table, rows))
        for file in added:
            stored = open_parquet(stored_path(file.file_path)).read().to_pylist()
            self.files.append(File(file, [_by_id(row, columns) for row in stored]))
        return added

    def _kill_some(self, index):
        file = self.files[index]
        picked = self.random.sample(range(len(file.rows)), min(3, len(file.rows)))
        self.files[index] = replace(
            file, dead=file.dead.union(picked), by_position=file.by_position.union(picked)
        )
        return [(file.data, position) for position in picked]

    def _write_positions(self):
        part = self.random.choice(PARTS)
        rows = [
            row
            for index, file in enumerate(self.files)
            if file.data.partition[0] == part and not file.vector
            for row in self._kill_some(index)
        ]
        return (
            [changes.write_positions(self.table, rows, self.random.random() < 0.5)] if rows else []
        )

    def _write_keys(self):
        names = self.random.sample(
            sorted(self.leaves().keys() - {"part"}), self.random.randint(1, 2)
        )
        paths = [self.leaves()[name] for name in names]
        schema = self.table.schema().select(*names)
        keys = [{c.name: self._random_value(c) for c in schema.fields} for _ in range(len(names))]
        wanted = {tuple(self._value(_by_id(key, schema.fields), p) for p in paths) for key in keys}
        partition = self.random.choice([Record(), *(Record(part) for part in PARTS)])
        for index, file in enumerate(self.files):
            if len(partition) == 0 or partition[0] == file.data.partition[0]:
                values = [tuple(self._value(row, path) for path in paths) for row in file.rows]
                hit = [position for position, value in enumerate(values) if value in wanted]
                self.files[index] = replace(file, dead=file.dead.union(hit))
        data = pa.Table.from_pylist(keys, schema.as_arrow())
        written = changes.write_keys(self.table, data, [path[-1] for path in paths], partition)
        written.spec_id = len(partition)  # Spec 0 has no fields, so its deletes are global.
        return [written]


def _by_id(row, fields):
    return {
        f.field_id: _by_id(row[f.name], f.field_type.fields)
        if isinstance(row[f.name], dict)
        else row[f.name]
        for f in fields
    }
