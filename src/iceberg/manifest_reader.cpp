#include "iceberg/manifest_reader.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/strings.h"
#include "iceberg/avro/container.h"
#include "iceberg/bounds.h"
#include "iceberg/damage.h"
#include "iceberg/history.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

using namespace entry_field;

// Deletes are scoped by partition, so two partitions must never be rounded into one.
int64_t ExactMicros(int64_t nanos) {
  if (nanos % 1000 != 0) {
    Fail(ErrorKind::kUnsupported, "partition values finer than a microsecond are not supported");
  }
  return nanos / 1000;
}

// Turns what Avro holds into a Value of the type.
Value ToPartitionValue(Value stored, const FieldType& type) {
  if (IsNull(stored)) return stored;
  const auto* bytes = std::get_if<std::string>(&stored);
  std::optional<Value> value;
  switch (type.kind) {
    case FieldKind::kBoolean:
      if (std::holds_alternative<bool>(stored)) return stored;
      break;
    case FieldKind::kFloat:
    case FieldKind::kDouble:
      if (std::holds_alternative<double>(stored)) return stored;
      break;
    case FieldKind::kUuid:
      if (bytes != nullptr) value = DecodeBound(type, *bytes).value_or(ToLower(*bytes));
      break;
    case FieldKind::kDecimal:
    case FieldKind::kString:
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      if (bytes != nullptr) value = DecodeBound(type, *bytes);
      break;
    case FieldKind::kTimestampNs:
    case FieldKind::kTimestampTzNs:
      if (const auto* nanos = std::get_if<int64_t>(&stored)) return ExactMicros(*nanos);
      break;
    default:
      if (std::holds_alternative<int64_t>(stored)) return stored;
  }
  if (!value) Fail(ErrorKind::kCorrupt, "a partition value is no {}", FieldTypeName(type));
  return std::move(*value);
}

// Checks what a delete file needs beyond a data file's members. Only vectors keep an extent.
void CompleteDeletes(DataFile& file) {
  if (file.content == FileContent::kEqualityDeletes && file.equality_ids.empty()) {
    avro::FailMissing("equality_ids");
  }
  if (file.content != FileContent::kPositionDeletes || *file.format != "PUFFIN") {
    file.content_offset.reset();
    file.content_size = 0;
    return;
  }
  if (file.referenced_data_file.empty()) avro::FailMissing("referenced_data_file");
  if (!file.content_offset) avro::FailMissing("content_offset");
}

// Before its version 2, Paimon wrote an unknown null count as 0, and the unknown bounds of a
// required column as whatever bytes lay there. Such manifests outlive an upgrade. The unit of its
// timestamp bounds is not certain for every release.
class PaimonStatistics {
 public:
  explicit PaimonStatistics(const TableMetadata& table) {
    for (const Schema& schema : table.schemas) {
      for (const Field& field : schema.fields) {
        if (field.required || SqlType(field) == kDateTime) unsafe_bounds_.insert(field.id);
      }
    }
  }

  void DropUnsafe(DataFile& file) const {
    for (ColumnStats& column : file.columns) {
      if (column.null_count == 0) column.null_count.reset();
      if (unsafe_bounds_.contains(column.field_id))
        column.lower_bound = column.upper_bound = std::nullopt;
    }
  }

 private:
  std::unordered_set<int> unsafe_bounds_;
};

std::vector<int64_t> ReadNumberList(avro::Decoder& in, const avro::Node& type) {
  std::vector<int64_t> numbers;
  in.ForEachItem(type, [&](const avro::Node& item) {
    numbers.push_back(avro::Required(in.Long(item), type.name));
  });
  return numbers;
}

// Whether the items of a map are laid out as the specification has them, without unions.
bool IsPlainPair(const avro::Node& pair, avro::Kind value) {
  return pair.kind == avro::Kind::kRecord && pair.children.size() == 2 &&
         pair.children[0].name == "key" && pair.children[0].kind == avro::Kind::kInt &&
         pair.children[1].name != "key" && pair.children[1].kind == value;
}

template <typename Read>
std::pair<std::optional<int>, std::optional<Read>> ReadAnyPair(avro::Decoder& in,
                                                               const avro::Node& type) {
  std::pair<std::optional<int>, std::optional<Read>> pair;
  in.ForEachMember(type, [&](const avro::Node& part) {
    if (part.name == "key") {
      pair.first = in.Int(part);
    } else if constexpr (std::is_same_v<Read, int64_t>) {
      pair.second = in.Long(part);
    } else {
      pair.second = in.Bytes(part);
    }
  });
  return pair;
}

class EntryReader {
 public:
  EntryReader(const TableMetadata& table, const ManifestFile& manifest, const StatsSelection& stats)
      : manifest_(manifest),
        spec_(table.FindSpec(manifest.spec_id)),
        stats_(stats),
        next_row_id_(manifest.first_row_id) {
    if (IsPaimon(table)) paimon_.emplace(table);
    if (spec_ == nullptr) return;
    for (const PartitionField& field : spec_->fields) {
      const Field* source = table.FindField(field.source_id);
      std::optional<FieldType>& type = partition_types_.emplace_back();
      if (source != nullptr && CanTransform(field.transform, source->type)) {
        type = ResultType(field.transform, source->type);
      }
    }
  }

  ManifestEntry Read(avro::Decoder& in, const avro::Node& type) {
    ManifestEntry entry{.snapshot_id = manifest_.added_snapshot_id};
    std::optional<int> status;
    std::optional<int64_t> sequence_number;
    in.ForEachMember(type, [&](const avro::Node& member) {
      if (member.id == kStatus) {
        status = in.Int(member);
      } else if (member.id == kSnapshotId) {
        entry.snapshot_id = in.Long(member).value_or(manifest_.added_snapshot_id);
      } else if (member.id == kSequenceNumber) {
        sequence_number = in.Long(member);
      } else if (member.id == kFileSequenceNumber) {
        entry.file_sequence_number = in.Long(member);
      } else if (member.id == kDataFile) {
        entry.file = ReadFile(in, member);
      } else {
        in.Skip(member);
      }
    });
    if (status < 0 || status > 2) Fail(ErrorKind::kCorrupt, "an entry has no valid status");
    if (entry.file.path.empty()) avro::FailMissing("file_path");
    entry.status = static_cast<EntryStatus>(*status);
    if (entry.status == EntryStatus::kAdded || manifest_.sequence_number == 0) {
      if (!sequence_number) sequence_number = manifest_.sequence_number;
      if (!entry.file_sequence_number) entry.file_sequence_number = manifest_.sequence_number;
    }
    if (entry.status != EntryStatus::kDeleted) {
      entry.file.sequence_number = avro::Required(sequence_number, "sequence_number");
      InheritRowId(entry.file);
    }
    return entry;
  }

 private:
  void InheritRowId(DataFile& file) {
    if (!next_row_id_) {
      file.first_row_id.reset();
    } else if (!file.first_row_id) {
      file.first_row_id = next_row_id_;
      *next_row_id_ += file.record_count;
    }
  }

  DataFile ReadFile(avro::Decoder& in, const avro::Node& type) {
    DataFile file{.format = {}, .spec_id = manifest_.spec_id};
    std::optional<int64_t> record_count;
    column_positions_.clear();
    in.ForEachMember(type, [&](const avro::Node& member) {
      if (member.id == kRecordCount) {
        record_count = in.Long(member);
      } else {
        ReadFileMember(in, member, file);
      }
    });
    file.record_count = avro::Required(record_count, "record_count");
    if (file.format.empty()) avro::FailMissing("file_format");
    if ((file.content == FileContent::kData) != (manifest_.content == ManifestContent::kData)) {
      Fail(ErrorKind::kCorrupt, "it mixes data files and delete files");
    }
    CompleteDeletes(file);
    if (paimon_) paimon_->DropUnsafe(file);
    return file;
  }

  void ReadFileMember(avro::Decoder& in, const avro::Node& member, DataFile& file) {
    switch (member.id) {
      case kContent: {
        const int content = in.Int(member).value_or(0);
        if (content < 0 || content > 2) Fail(ErrorKind::kCorrupt, "{} is no content", content);
        file.content = static_cast<FileContent>(content);
        break;
      }
      case kPath:
        file.path = in.Bytes(member).value_or("");
        break;
      case kFormat:
        if (std::string format = ToUpper(in.Bytes(member).value_or("")); format != *format_) {
          format_ = std::move(format);
        }
        file.format = format_;
        break;
      case kPartition:
        file.partition = ReadPartition(in, member);
        break;
      case kSizeBytes:
        file.size_bytes = std::max<int64_t>(in.Long(member).value_or(0), 0);
        break;
      case kContentOffset:
        file.content_offset = in.Long(member);
        break;
      case kFirstRowId:
        file.first_row_id = in.Long(member);
        break;
      case kContentSize:
        file.content_size = in.Long(member).value_or(0);
        break;
      case kSplitOffsets:
        file.split_offsets = ReadNumberList(in, member);
        break;
      case kEqualityIds:
        file.equality_ids = ReadNumberList(in, member);
        break;
      case kSortOrderId:
        file.sort_order_id = in.Int(member);
        break;
      case kReferencedDataFile:
        file.referenced_data_file = std::string(in.Bytes(member).value_or(""));
        break;
      case kKeyMetadata:
        if (!in.Bytes(member).value_or("").empty()) {
          Fail(ErrorKind::kUnsupported, "encrypted data files are not supported");
        }
        break;
      default:
        if (!ReadStats(in, member, kCountMaps, file) && !ReadStats(in, member, kBoundMaps, file)) {
          in.Skip(member);
        }
    }
  }

  // False if `member` is none of the maps.
  template <typename Held, size_t Count>
  bool ReadStats(avro::Decoder& in, const avro::Node& member, const StatsMap<Held> (&maps)[Count],
                 DataFile& file) {
    const auto* map = std::ranges::find(maps, member.id, &StatsMap<Held>::id);
    if (map == std::end(maps)) return false;
    constexpr bool kIsCount = std::is_same_v<Held, int64_t>;
    using Read = std::conditional_t<kIsCount, int64_t, std::string_view>;
    const auto note = [&](int key, Read value) {
      if (!stats_ || std::ranges::contains(*stats_, key)) ColumnOf(file, key).*map->member = value;
    };
    // These pairs are nearly all of a manifest, so the usual layout is read without asking types.
    std::optional<bool> is_plain;
    in.ForEachItem(member, [&](const avro::Node& pair) {
      if (!is_plain)
        is_plain = IsPlainPair(pair, kIsCount ? avro::Kind::kLong : avro::Kind::kBytes);
      if (!*is_plain) {
        if (const auto [key, value] = ReadAnyPair<Read>(in, pair); key && value) note(*key, *value);
      } else if constexpr (const int key = in.RawInt(); kIsCount) {
        note(key, in.RawLong());
      } else {
        note(key, in.RawBytes());
      }
    });
    return true;
  }

  ColumnStats& ColumnOf(DataFile& file, int field_id) {
    const auto [position, is_new] = column_positions_.try_emplace(field_id, file.columns.size());
    if (is_new) file.columns.push_back({.field_id = field_id});
    return file.columns[position->second];
  }

  // A tuple that does not fit its spec is kept as it is. It still tells partitions apart.
  Row ReadPartition(avro::Decoder& in, const avro::Node& type) const {
    Row stored;
    std::vector<int> ids;
    in.ForEachMember(type, [&](const avro::Node& member) {
      stored.push_back(in.Primitive(member));
      ids.push_back(member.id);
    });
    if (spec_ == nullptr || spec_->fields.size() != stored.size()) return stored;
    const bool has_ids = std::ranges::all_of(spec_->fields, [&](const PartitionField& field) {
      return std::ranges::contains(ids, field.field_id);
    });
    Row tuple;
    for (size_t i = 0; i < stored.size(); ++i) {
      const Value& value =
          stored[has_ids ? std::ranges::find(ids, spec_->fields[i].field_id) - ids.begin() : i];
      tuple.push_back(partition_types_[i] ? ToPartitionValue(value, *partition_types_[i]) : value);
    }
    return tuple;
  }

  const ManifestFile& manifest_;
  const PartitionSpec* spec_;
  const StatsSelection& stats_;
  std::optional<int64_t> next_row_id_;
  Shared<std::string> format_ = ParquetFormat();  // Of the last file.
  std::optional<PaimonStatistics> paimon_;
  std::vector<std::optional<FieldType>> partition_types_;
  std::unordered_map<int, size_t> column_positions_;  // In the file being read, by field id.
};

void CheckWhole(const ManifestFile& manifest, int64_t live_files, int64_t length) {
  if (const std::optional<int64_t> expected = manifest.LiveFiles()) {
    if (live_files < *expected) {
      Fail(ErrorKind::kCorrupt, "it has {} of its {} live files", live_files, *expected);
    }
  } else if (length < manifest.length) {
    // Only a last resort: tools that move tables rewrite manifests and leave their lengths stale.
    Fail(ErrorKind::kCorrupt, "it has {} of its {} bytes", length, manifest.length);
  }
}

}  // namespace

void ReadLiveEntries(const TableMetadata& table, const ManifestFile& manifest,
                     const std::string& location, const StatsSelection& stats,
                     const std::function<void(ManifestEntry&)>& visit) {
  const auto naming_file = [&](const auto& parse) {
    return NamingFile("manifest", location, parse);
  };
  std::string bytes = storage::ReadFile(location);
  avro::FileReader file = naming_file([&] { return avro::FileReader(std::move(bytes), kNames); });
  EntryReader reader(table, manifest, stats);
  const auto read_entry = [&]() -> std::optional<ManifestEntry> {
    if (avro::Decoder* in = file.Next()) return reader.Read(*in, file.schema());
    return std::nullopt;
  };
  int64_t live_files = 0;
  while (std::optional<ManifestEntry> entry = naming_file(read_entry)) {
    if (entry->status == EntryStatus::kDeleted) continue;
    ++live_files;
    visit(*entry);
  }
  naming_file([&] { CheckWhole(manifest, live_files, static_cast<int64_t>(file.size())); });
}

}  // namespace freshet::iceberg
