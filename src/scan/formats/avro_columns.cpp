#include "scan/formats/avro_columns.h"

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/bounds.h"

namespace freshet::scan::formats {
namespace {

using engine::ColumnWriter;
using iceberg::Field;
using iceberg::FieldKind;
using iceberg::avro::Decoder;
using iceberg::avro::Kind;
using iceberg::avro::Node;

// In the order of Kind.
constexpr std::string_view kKindNames[] = {"null",   "boolean", "int",    "long",  "float",
                                           "double", "bytes",   "string", "fixed", "enum",
                                           "record", "array",   "map",    "union"};

// What an optional type holds if it is not null. Any other union stays a union.
const Node& Present(const Node& type) {
  const std::vector<Node>& branches = type.children;
  if (type.kind != Kind::kUnion || branches.empty() || branches.size() > 2 ||
      (branches.size() == 2 && branches[0].kind != Kind::kNull &&
       branches[1].kind != Kind::kNull)) {
    return type;  // NOLINT(bugprone-return-const-ref-from-parameter): nodes belong to the schema
  }
  return branches.front().kind == Kind::kNull ? branches.back() : branches.front();
}

// A map whose keys are not strings is an array of these.
bool IsEntry(const Node& type) { return type.kind == Kind::kRecord && type.children.size() == 2; }

bool CanRead(const Node& stored, const iceberg::FieldType& wanted) {
  const FieldKind kind = wanted.kind;
  switch (stored.kind) {
    case Kind::kNull:
      return true;
    case Kind::kBoolean:
      return kind == FieldKind::kBoolean;
    case Kind::kInt:
    case Kind::kLong:
      return kind == FieldKind::kInt || kind == FieldKind::kLong || kind == FieldKind::kTime ||
             (kind == FieldKind::kDate && stored.kind == Kind::kInt) || IsTimestamp(wanted);
    case Kind::kFloat:
      return wanted.IsFloating();
    case Kind::kDouble:
      return kind == FieldKind::kDouble;
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      if (stored.logical_type == "decimal") return kind == FieldKind::kDecimal;
      return kind == FieldKind::kString || kind == FieldKind::kBinary ||
             kind == FieldKind::kFixed || kind == FieldKind::kUuid;
    case Kind::kRecord:
      return kind == FieldKind::kStruct;
    case Kind::kArray:
      return kind == FieldKind::kList || (kind == FieldKind::kMap && IsEntry(stored.children[0]));
    case Kind::kMap:
      return kind == FieldKind::kMap && wanted.children[0].type.kind == FieldKind::kString;
    default:
      return false;
  }
}

void MatchMembers(const FilePart& part, std::span<const Field> fields, const Node& record,
                  AvroColumn& column);

AvroColumn MatchColumn(const FilePart& part, const Field& field, const Node& type, size_t output) {
  const Node& stored = Present(type);
  if (!CanRead(stored, field.type)) {
    FailStoredType(field, kKindNames[static_cast<size_t>(stored.kind)]);
  }
  AvroColumn column{.stored = &type, .field = &field, .output = output};
  const std::vector<Field>& members = field.type.children;
  if (stored.kind == Kind::kRecord) {
    MatchMembers(part, members, stored, column);
  } else if (stored.kind == Kind::kArray && field.type.kind == FieldKind::kMap) {
    for (size_t i = 0; i < members.size(); ++i) {
      column.members.push_back(MatchColumn(part, members[i], stored.children[0].children[i], i));
    }
  } else if (stored.kind == Kind::kArray || stored.kind == Kind::kMap) {
    column.members.push_back(
        MatchColumn(part, members.back(), stored.children[0], members.size() - 1));
  } else if (IsTimestamp(field.type) || field.type.kind == FieldKind::kTime) {
    if (stored.logical_type == "date") column.multiplier = kMicrosPerDay;
    if (stored.logical_type.ends_with("-millis")) column.multiplier = 1000;
    if (stored.logical_type.ends_with("-nanos")) column.divisor = 1000;
  }
  return column;
}

void MatchMembers(const FilePart& part, std::span<const Field> fields, const Node& record,
                  AvroColumn& column) {
  std::vector<StoredColumn> stored;
  for (const Node& member : record.children) {
    stored.push_back({member.name, member.id < 0 ? std::nullopt : std::optional(member.id)});
    column.members.push_back({.stored = &member});
  }
  const std::vector<std::optional<size_t>> places = part.projection.Match(fields, stored);
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::optional<size_t>& place = places[i];
    if (!place) {
      column.absent.emplace_back(i, part.projection.AbsentValue(fields[i], part.file.stand_ins));
      continue;
    }
    if (column.members[*place].field != nullptr) {
      Fail(ErrorKind::kCorrupt, "its column '{}' stands for two fields", stored[*place].name);
    }
    column.members[*place] = MatchColumn(part, fields[i], record.children[*place], i);
  }
}

void CopyInteger(const AvroColumn& column, int64_t stored, size_t row, ColumnWriter& output) {
  if (column.divisor > 1) stored = stored / column.divisor - (stored % column.divisor < 0 ? 1 : 0);
  const Int128 number = Int128{stored} * column.multiplier;
  column.field->type.kind == FieldKind::kTime ? SetTime(output, row, number)
                                              : output.SetInteger(row, number);
}

void CopyBytes(const iceberg::FieldType& type, Kind stored, std::string_view bytes, size_t row,
               ColumnWriter& output) {
  if (type.kind == FieldKind::kDecimal) {
    const std::optional<Value> number = iceberg::DecodeBound(type, bytes);
    if (!number) Fail(ErrorKind::kCorrupt, "it has a decimal of {} bytes", bytes.size());
    output.Set(row, *number);
  } else if (type.kind != FieldKind::kUuid) {
    output.SetBytes(row, bytes);
  } else if (stored == Kind::kString) {
    output.SetBytes(row, ToLower(bytes));
  } else {
    SetUuid(output, row, bytes);
  }
}

void CopyValue(const AvroColumn& column, Decoder& input, size_t row, ColumnWriter& output) {
  const Node& stored = input.Resolve(*column.stored);
  switch (stored.kind) {
    case Kind::kInt:
    case Kind::kLong:
      return CopyInteger(column, input.RawLong(), row, output);
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      return CopyBytes(column.field->type, stored.kind, input.Bytes(stored).value(), row, output);
    case Kind::kRecord:
      return CopyAvroRecord(column, input, row, output.Members());
    case Kind::kArray:
    case Kind::kMap:
      output.StartItems(row);
      return input.RawItems([&] {
        const size_t item = output.AddItems(row, 1);
        if (stored.kind == Kind::kMap) output.Members()[0].SetBytes(item, input.RawBytes());
        CopyAvroRecord(column, input, item, output.Members());
      });
    default:
      return output.Set(row, input.Primitive(stored));
  }
}

}  // namespace

AvroColumn MatchAvroRecord(const FilePart& part, const Node& schema) {
  // Paimon's rows are optional records.
  const Node& record = Present(schema);
  if (record.kind != Kind::kRecord) Fail(ErrorKind::kCorrupt, "its rows are not records");
  AvroColumn column{.stored = &schema};
  MatchMembers(part, part.projection.fields, record, column);
  return column;
}

void CopyAvroRecord(const AvroColumn& record, Decoder& input, size_t row,
                    std::span<ColumnWriter> columns) {
  for (const AvroColumn& member : record.members) {
    if (member.field == nullptr) {
      input.Skip(*member.stored);
    } else {
      CopyValue(member, input, row, columns[member.output]);
    }
  }
  for (const auto& [output, value] : record.absent) columns[output].Set(row, value);
}

}  // namespace freshet::scan::formats
