#include "iceberg/manifest_writer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "iceberg/bounds.h"
#include "iceberg/bytes.h"
#include "iceberg/schema_json.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

using namespace entry_field;

// Version 1 requires a block size, which no reader uses.
constexpr int64_t kUsualBlockBytes = int64_t{64} << 20;

// Nothing if the field's values cannot be written.
std::optional<FieldType> PartitionType(const TableMetadata& table, const PartitionField& field) {
  const Field* source = table.FindField(field.source_id);
  if (source != nullptr && CanTransform(field.transform, source->type)) {
    return ResultType(field.transform, source->type);
  }
  if (field.transform.kind == TransformKind::kVoid) return FieldType{FieldKind::kInt};
  return std::nullopt;
}

// The fewest bytes that hold every decimal of the precision, and a sign.
size_t DecimalBytes(int precision) {
  return static_cast<size_t>(std::ceil((precision * std::log2(10.0) + 1) / 8));
}

// `field_id` keeps the names of fixed types apart.
std::string AvroType(const FieldType& type, int field_id) {
  const auto fixed = [&](size_t size, std::string_view more) {
    return Format(R"({{"type":"fixed","name":"f{}","size":{}{}}})", field_id, size, more);
  };
  switch (type.kind) {
    case FieldKind::kDate:
      return R"({"type":"int","logicalType":"date"})";
    case FieldKind::kTime:
      return R"({"type":"long","logicalType":"time-micros"})";
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz:
      return Format(R"({{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":{}}})",
                    type.kind == FieldKind::kTimestampTz);
    case FieldKind::kTimestampNs:
    case FieldKind::kTimestampTzNs:
      return Format(R"({{"type":"long","logicalType":"timestamp-nanos","adjust-to-utc":{}}})",
                    type.kind == FieldKind::kTimestampTzNs);
    case FieldKind::kDecimal:
      return fixed(DecimalBytes(type.precision),
                   Format(R"(,"logicalType":"decimal","precision":{},"scale":{})", type.precision,
                          type.scale));
    case FieldKind::kUuid:
      return fixed(16, R"(,"logicalType":"uuid")");
    case FieldKind::kFixed:
      return fixed(type.length, "");
    case FieldKind::kBinary:
      return std::string(avro::kBytesType);
    default:
      return Format(R"("{}")", FieldTypeName(type));
  }
}

void WritePartitionValue(avro::Encoder& out, const FieldType& type, const Value& value) {
  if (!out.Present(!IsNull(value))) return;
  const std::string bytes = EncodeBound(type, value);
  if (type.kind == FieldKind::kTimestampNs || type.kind == FieldKind::kTimestampTzNs) {
    out.Long(FromLittleEndian<int64_t>(bytes));
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    out.Long(*number);
  } else if (type.kind == FieldKind::kString || type.kind == FieldKind::kBinary) {
    out.Bytes(bytes);
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    const size_t size = DecimalBytes(type.precision);
    Ensure(bytes.size() <= size, "a partition value fits its decimal type");
    out.Fixed(std::string(size - bytes.size(), *unscaled < 0 ? '\xff' : '\0') + bytes);
  } else {
    Ensure(type.kind != FieldKind::kFixed || std::ssize(bytes) == type.length,
           "a partition value has its fixed length");
    out.Fixed(bytes);
  }
}

std::string EntrySchema(int format_version, const std::string& partition_schema) {
  const auto name = [](Id id) { return std::ranges::find(kNames, id, &avro::NamedId::id)->name; };
  const auto required = [&](Id id, std::string_view type) {
    return avro::RequiredMember(id, name(id), type);
  };
  const auto optional = [&](Id id, std::string_view type) {
    return avro::OptionalMember(id, name(id), type);
  };
  std::vector<std::string> file = {
      required(kPath, avro::kStringType), required(kFormat, avro::kStringType),
      required(kPartition, partition_schema), required(kRecordCount, avro::kLongType),
      required(kSizeBytes, avro::kLongType)};
  if (format_version == 1) {
    file.push_back(required(kBlockSize, avro::kLongType));
  } else {
    file.insert(file.begin(), required(kContent, avro::kIntType));
  }
  for (const auto& map : kCountMaps) {
    file.push_back(optional(map.id, avro::IntMapType(map.key_id, map.key_id + 1, avro::kLongType)));
  }
  for (const auto& map : kBoundMaps) {
    file.push_back(
        optional(map.id, avro::IntMapType(map.key_id, map.key_id + 1, avro::kBytesType)));
  }
  file.push_back(optional(kSplitOffsets, avro::ListType(kSplitOffsets + 1, avro::kLongType)));
  if (format_version == 1) {
    file.push_back(optional(kSortOrderId, avro::kIntType));
    return avro::RecordType("manifest_entry", {required(kStatus, avro::kIntType),
                                               required(kSnapshotId, avro::kLongType),
                                               required(kDataFile, avro::RecordType("r2", file))});
  }
  file.push_back(optional(kEqualityIds, avro::ListType(kEqualityIds + 1, avro::kIntType)));
  file.push_back(optional(kSortOrderId, avro::kIntType));
  file.push_back(optional(kReferencedDataFile, avro::kStringType));
  if (format_version >= 3) {
    for (const Id id : {kFirstRowId, kContentOffset, kContentSize}) {
      file.push_back(optional(id, avro::kLongType));
    }
  }
  return avro::RecordType(
      "manifest_entry",
      {required(kStatus, avro::kIntType), optional(kSnapshotId, avro::kLongType),
       optional(kSequenceNumber, avro::kLongType), optional(kFileSequenceNumber, avro::kLongType),
       required(kDataFile, avro::RecordType("r2", file))});
}

// Readers may bind the header's spec to its schema, so that must have the spec's sources.
const Schema& SchemaFor(const TableMetadata& table, const PartitionSpec& spec) {
  const auto has_sources = [&](const Schema& schema) {
    return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
      return schema.FindField(field.source_id) != nullptr;
    });
  };
  if (has_sources(table.CurrentSchema())) return table.CurrentSchema();
  const auto last = std::find_if(table.schemas.rbegin(), table.schemas.rend(), has_sources);
  return last == table.schemas.rend() ? table.CurrentSchema() : *last;
}

avro::Header ManifestHeader(const TableMetadata& table, int spec_id, ManifestContent content) {
  const PartitionSpec& spec = *table.FindSpec(spec_id);
  const Schema& schema = SchemaFor(table, spec);
  return {{"schema", PrintSchema(schema)},
          {"schema-id", std::to_string(schema.id)},
          {"partition-spec", PrintSpecFields(spec)},
          {"partition-spec-id", std::to_string(spec_id)},
          {"format-version", std::to_string(table.format_version)},
          {"content", content == ManifestContent::kData ? "data" : "deletes"}};
}

template <typename Held>
void WriteStats(avro::Encoder& out, const StatsMap<Held>& map, const DataFile& file) {
  std::vector<const ColumnStats*> known;
  for (const ColumnStats& column : file.columns) {
    if ((column.*map.member).has_value()) known.push_back(&column);
  }
  // Empty rather than null, which some readers stumble over.
  out.Present(true);
  out.Array(known, [&](const ColumnStats* column) {
    out.Long(column->field_id);
    if constexpr (std::is_same_v<Held, int64_t>) {
      out.Long(*(column->*map.member));
    } else {
      out.Bytes(*(column->*map.member));
    }
  });
}

void WriteList(avro::Encoder& out, const std::vector<int64_t>& numbers) {
  if (out.Present(!numbers.empty())) out.Array(numbers, [&](int64_t number) { out.Long(number); });
}

// Like `<`, but with -0.0 before 0.0.
bool Precedes(const Value& a, const Value& b) {
  if (a != b || !std::holds_alternative<double>(a)) return a < b;
  return std::signbit(std::get<double>(a)) && !std::signbit(std::get<double>(b));
}

}  // namespace

bool CanWriteSpec(const TableMetadata& table, int spec_id) {
  const PartitionSpec* spec = table.FindSpec(spec_id);
  return spec != nullptr && std::ranges::all_of(spec->fields, [&](const PartitionField& field) {
           return PartitionType(table, field).has_value();
         });
}

ManifestWriter::ManifestWriter(const TableMetadata& table, const Snapshot& snapshot, int spec_id,
                               ManifestContent content)
    : format_version_(table.format_version),
      manifest_{.spec_id = spec_id,
                .content = content,
                .sequence_number = snapshot.sequence_number,
                .min_sequence_number = snapshot.sequence_number,
                .added_snapshot_id = snapshot.id,
                .added_files = 0,
                .existing_files = 0,
                .deleted_files = 0,
                .added_rows = 0,
                .existing_rows = 0,
                .deleted_rows = 0},
      partition_(PartitionColumns(table, spec_id)),
      file_(EntrySchema(format_version_, PartitionSchema(*table.FindSpec(spec_id))),
            ManifestHeader(table, spec_id, content)) {}

void ManifestWriter::Add(const DataFile& file) {
  ++*manifest_.added_files;
  *manifest_.added_rows += file.record_count;
  Write(EntryStatus::kAdded, manifest_.added_snapshot_id, file, nullptr);
}

void ManifestWriter::Keep(const ManifestEntry& entry) {
  ++*manifest_.existing_files;
  *manifest_.existing_rows += entry.file.record_count;
  manifest_.min_sequence_number =
      std::min(manifest_.min_sequence_number, entry.file.sequence_number);
  Write(EntryStatus::kExisting, entry.snapshot_id, entry.file, &entry);
}

void ManifestWriter::Remove(const ManifestEntry& entry) {
  ++*manifest_.deleted_files;
  *manifest_.deleted_rows += entry.file.record_count;
  Write(EntryStatus::kDeleted, manifest_.added_snapshot_id, entry.file, &entry);
}

ManifestFile ManifestWriter::Finish(const std::string& location) {
  const std::string& bytes = file_.Finish();
  storage::WriteFileAhead(location, bytes);
  manifest_.path = location;
  manifest_.length = std::ssize(bytes);
  for (const PartitionColumn& column : partition_) {
    PartitionSummary summary{column.contains_null, column.contains_nan};
    if (!IsNull(column.least)) {
      summary.lower_bound = EncodeBound(column.type, column.least);
      summary.upper_bound = EncodeBound(column.type, column.greatest);
    }
    manifest_.partitions.push_back(std::move(summary));
  }
  return std::move(manifest_);
}

std::vector<ManifestWriter::PartitionColumn> ManifestWriter::PartitionColumns(
    const TableMetadata& table, int spec_id) {
  const PartitionSpec* spec = table.FindSpec(spec_id);
  Ensure(spec != nullptr, "a file's partition spec is one of its table's");
  std::vector<PartitionColumn> columns;
  for (const PartitionField& field : spec->fields) {
    std::optional<FieldType> type = PartitionType(table, field);
    if (!type) {
      Fail(ErrorKind::kUnsupported, "Writing the partition field '{}' by {} is not supported",
           field.name, TransformName(field.transform));
    }
    columns.push_back({.type = std::move(*type)});
  }
  return columns;
}

std::string ManifestWriter::PartitionSchema(const PartitionSpec& spec) const {
  std::vector<std::string> members;
  members.reserve(spec.fields.size());
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    members.push_back(avro::OptionalMember(field.field_id, avro::LegalName(field.name),
                                           AvroType(partition_[i].type, field.field_id)));
  }
  return avro::RecordType("r102", members);
}

// Without an `old` entry, the file inherits its sequence numbers and row ids.
void ManifestWriter::Write(EntryStatus status, int64_t snapshot_id, const DataFile& file,
                           const ManifestEntry* old) {
  avro::Encoder& out = file_.Next();
  out.Long(static_cast<int>(status));
  if (format_version_ == 1) {
    out.Long(snapshot_id);
  } else {
    out.OptionalLong(snapshot_id);
    if (out.Present(old != nullptr)) out.Long(file.sequence_number);
    out.OptionalLong(old != nullptr ? old->file_sequence_number : std::nullopt);
  }
  WriteDataFile(out, file, old != nullptr ? file.first_row_id : std::nullopt);
}

void ManifestWriter::WritePartition(avro::Encoder& out, const Row& partition) {
  Ensure(partition.size() == partition_.size(), "a file has a value for each partition field");
  for (size_t i = 0; i < partition_.size(); ++i) {
    PartitionColumn& column = partition_[i];
    const Value& value = partition[i];
    WritePartitionValue(out, column.type, value);
    if (IsNull(value)) {
      column.contains_null = true;
    } else if (column.type.IsFloating() && std::isnan(std::get<double>(value))) {
      column.contains_nan = true;
    } else {
      if (IsNull(column.least) || Precedes(value, column.least)) column.least = value;
      if (Precedes(column.greatest, value)) column.greatest = value;
    }
  }
}

void ManifestWriter::WriteDataFile(avro::Encoder& out, const DataFile& file,
                                   std::optional<int64_t> first_row_id) {
  if (format_version_ >= 2) out.Long(static_cast<int>(file.content));
  out.Bytes(file.path);
  out.Bytes(*file.format);
  WritePartition(out, file.partition);
  out.Long(file.record_count);
  out.Long(file.size_bytes);
  if (format_version_ == 1) out.Long(kUsualBlockBytes);
  for (const auto& map : kCountMaps) WriteStats(out, map, file);
  for (const auto& map : kBoundMaps) WriteStats(out, map, file);
  WriteList(out, file.split_offsets);
  if (format_version_ >= 2) WriteList(out, file.equality_ids);
  out.OptionalLong(file.sort_order_id);
  if (format_version_ == 1) return;
  if (out.Present(!file.referenced_data_file.empty())) out.Bytes(*file.referenced_data_file);
  if (format_version_ == 2) return;
  out.OptionalLong(first_row_id);
  out.OptionalLong(file.content_offset);
  if (out.Present(file.IsDeletionVector())) out.Long(file.content_size);
}

}  // namespace freshet::iceberg
