"""Writes ORC and Avro files for an Iceberg schema. Rows hold values as Iceberg stores them."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
from pyarrow import orc
from pyiceberg import types as t
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from devkit.paths import stored_path

AVRO_BLOCK_ROWS = 70
_UUID = {"type": "fixed", "name": "uuid_fixed", "size": 16, "logicalType": "uuid"}
_MICROS = {"type": "long", "logicalType": "timestamp-micros"}
_PRIMITIVES = {
    t.BooleanType: (pa.bool_(), "boolean"),
    t.IntegerType: (pa.int32(), "int"),
    t.LongType: (pa.int64(), "long"),
    t.FloatType: (pa.float32(), "float"),
    t.DoubleType: (pa.float64(), "double"),
    t.DateType: (pa.date32(), {"type": "int", "logicalType": "date"}),
    t.TimeType: (pa.int64(), {"type": "long", "logicalType": "time-micros"}),
    t.TimestampType: (pa.timestamp("us"), _MICROS),
    t.TimestamptzType: (pa.timestamp("us", "UTC"), _MICROS),
    t.StringType: (pa.string(), "string"),
    t.UUIDType: (pa.binary(), _UUID),
    t.BinaryType: (pa.binary(), "bytes"),
}


def write_file(table, file_format, fields, rows, ids=True, **entry):
    """Writes a file beside the table's data. `entry` overrides members of its manifest entry."""
    location = f"{table.location()}/data/{uuid.uuid4()}.{file_format.lower()}"
    path = stored_path(location)
    path.parent.mkdir(exist_ok=True)
    (_write_orc if file_format == "ORC" else _write_avro)(path, fields, rows, ids)
    defaults = {
        "content": DataFileContent.DATA,
        "file_path": location,
        "file_format": FileFormat(file_format),
        "partition": Record(),
        "record_count": len(rows),
        "file_size_in_bytes": path.stat().st_size,
    }
    return DataFile.from_args(**(defaults | entry))


def _write_orc(path, fields, rows, ids):
    schema = pa.schema(_arrow_field(field, ids) for field in fields)
    columns = [[row[i] for row in rows] for i in range(len(fields))]
    options = {"batch_size": 100, "stripe_size": 1 << 16, "compression": "zlib"}
    with path.open("wb") as file:
        orc.write_table(pa.table(columns, schema), file, **options)


def _arrow_field(field, ids):
    match kind := field.field_type:
        case t.StructType():
            stored = pa.struct(_arrow_field(member, ids) for member in kind.fields)
        case t.ListType():
            stored = pa.list_(_arrow_field(kind.element_field, ids))
        case t.MapType():
            stored = pa.map_(*(_arrow_field(f, ids) for f in (kind.key_field, kind.value_field)))
        case t.DecimalType():
            stored = pa.decimal128(kind.precision, kind.scale)
        case t.FixedType():
            stored = pa.binary()
        case _:
            stored = _PRIMITIVES[type(kind)][0]
    metadata = {"iceberg.id": str(field.field_id)} if ids else None
    return pa.field(field.name, stored, field.optional, metadata)


def _write_avro(path, fields, rows, ids):
    marker = bytes(range(16))
    schema = json.dumps(_avro_record("row", fields, ids)).encode()
    header = [b"avro.schema", schema, b"avro.codec", b"deflate"]
    parts = [b"Obj\x01", _long(2), *map(_bytes, header), _long(0), marker]
    for start in range(0, len(rows), AVRO_BLOCK_ROWS):
        block = rows[start : start + AVRO_BLOCK_ROWS]
        plain = b"".join(_members(fields, row) for row in block)
        parts += [_long(len(block)), _bytes(zlib.compress(plain, wbits=-15)), marker]
    path.write_bytes(b"".join(parts))


def _avro_record(name, fields, ids):
    members = [
        {"name": f.name, "type": _avro_type(f, ids)} | ({"field-id": f.field_id} if ids else {})
        for f in fields
    ]
    return {"type": "record", "name": name, "fields": members}


def _avro_type(field, ids):
    name = f"r{field.field_id}"
    match kind := field.field_type:
        case t.StructType():
            stored = _avro_record(name, kind.fields, ids)
        case t.ListType():
            stored = {"type": "array", "items": _avro_type(kind.element_field, ids)}
        case t.MapType(key_type=t.StringType()):
            stored = {"type": "map", "values": _avro_type(kind.value_field, ids)}
        case t.MapType():
            entry = _avro_record(name, (kind.key_field, kind.value_field), ids)
            stored = {"type": "array", "logicalType": "map", "items": entry}
        case t.DecimalType():
            stored = {"type": "fixed", "name": name, "size": 16, "logicalType": "decimal"}
            stored |= {"precision": kind.precision, "scale": kind.scale}
        case t.FixedType():
            stored = {"type": "fixed", "name": name, "size": len(kind)}
        case _:
            stored = _PRIMITIVES[type(kind)][1]
    return ["null", stored] if field.optional else stored


def _long(number):
    zigzag, encoded = number << 1 ^ number >> 63, bytearray()
    while zigzag >= 0x80:
        encoded.append(zigzag & 0x7F | 0x80)
        zigzag >>= 7
    return bytes([*encoded, zigzag])


def _bytes(data):
    return _long(len(data)) + data


def _members(fields, values):
    return b"".join(
        (_long(value is not None) if field.optional else b"")
        + (b"" if value is None else _value(field.field_type, value))
        for field, value in zip(fields, values, strict=True)
    )


def _items(fields, items):
    encoded = b"".join(_members(fields, item) for item in items)
    return (_long(len(items)) if items else b"") + encoded + _long(0)


def _value(kind, value):
    match kind:
        case t.StructType():
            return _members(kind.fields, value)
        case t.ListType():
            return _items([kind.element_field], [(item,) for item in value])
        case t.MapType():
            return _items([kind.key_field, kind.value_field], value)
        case t.BooleanType():
            return bytes([value])
        case t.FloatType() | t.DoubleType():
            return struct.pack("<f" if isinstance(kind, t.FloatType) else "<d", value)
        case t.DecimalType():
            return int(f"{value:.{kind.scale}f}".replace(".", "")).to_bytes(16, signed=True)
        case t.StringType():
            return _bytes(value.encode())
        case t.BinaryType():
            return _bytes(value)
        case t.FixedType() | t.UUIDType():
            return value
        case _:
            return _long(value)
