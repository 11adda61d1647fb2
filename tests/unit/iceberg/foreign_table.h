#pragma once

#include <algorithm>
#include <map>

#include "base/format.h"
#include "iceberg/avro/container.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {

// Like TestTable, but of format version 3 and with manifests as early Paimon wrote them: no field
// ids, no header keys, explicit sequence numbers and no entries for what was removed.
struct ForeignTable {
  TestTable base;
  TableMetadata& metadata = base.metadata;
  std::string partition_type = R"("long")";

  ForeignTable() { metadata.format_version = 3; }

  ManifestSet Commit(const std::vector<DataFile>& added,
                     const std::vector<DataFile>& removed = {}) {
    ++metadata.last_sequence_number;
    const auto is_removed = [&](const DataFile& file) {
      return std::ranges::contains(removed, file.Identity(), &DataFile::Identity);
    };
    for (auto& [manifest, files] : manifests_) {
      if (std::erase_if(files, is_removed) > 0 && !files.empty()) manifest = Write(files);
    }
    std::erase_if(manifests_, [](const auto& manifest) { return manifest.second.empty(); });
    std::map<std::pair<bool, int>, std::vector<DataFile>> groups;
    for (DataFile file : added) {
      file.sequence_number = metadata.last_sequence_number;
      groups[{file.content == FileContent::kData, file.spec_id}].push_back(file);
    }
    for (const auto& [kind, files] : groups) manifests_.emplace_back(Write(files), files);
    ManifestSet state;
    for (const auto& [manifest, files] : manifests_) state.manifests.push_back(manifest);
    return state;
  }

 private:
  std::string Schema(bool is_partitioned) const {
    const auto member = [](std::string_view name, std::string_view type) {
      return Format(R"({{"name":"{}","type":{}}})", name, type);
    };
    const auto map = [&](std::string_view name, std::string_view type) {
      return member(
          name,
          Format(R"({{"type":"array","logicalType":"map","items":{}}})",
                 avro::RecordType(name, {member("key", avro::kIntType), member("value", type)})));
    };
    std::vector<std::string> partition;
    if (is_partitioned) partition.push_back(member("part", partition_type));
    const std::string file = avro::RecordType(
        "file",
        {member("content", avro::kIntType), member("file_path", avro::kStringType),
         member("file_format", avro::kStringType),
         member("partition", avro::RecordType("tuple", partition)),
         member("record_count", avro::kLongType), member("file_size_in_bytes", avro::kLongType),
         map("null_value_counts", R"(["null","long"])"), map("lower_bounds", R"(["null","bytes"])"),
         map("upper_bounds", R"(["null","bytes"])"),
         member("equality_ids", R"({"type":"array","items":"int"})"),
         member("referenced_data_file", avro::kStringType),
         member("content_offset", R"(["null","long"])"),
         member("content_size_in_bytes", avro::kLongType)});
    return avro::RecordType(
        "entry", {member("status", avro::kIntType), member("sequence_number", avro::kLongType),
                  member("data_file", file)});
  }

  static void WriteEntry(avro::Encoder& out, const DataFile& file) {
    out.Long(1);
    out.Long(file.sequence_number);
    out.Long(static_cast<int>(file.content));
    out.Bytes(file.path);
    out.Bytes(*file.format);
    for (const Value& value : file.partition) out.Long(std::get<int64_t>(value));
    out.Long(file.record_count);
    out.Long(file.size_bytes);
    out.Array(file.columns, [&](const ColumnStats& column) {
      out.Long(column.field_id);
      out.OptionalLong(column.null_count);
    });
    for (const auto bound : {&ColumnStats::lower_bound, &ColumnStats::upper_bound}) {
      out.Array(file.columns, [&](const ColumnStats& column) {
        out.Long(column.field_id);
        out.OptionalBytes(column.*bound);
      });
    }
    out.Array(*file.equality_ids, [&](int64_t id) { out.Long(id); });
    out.Bytes(*file.referenced_data_file);
    out.OptionalLong(file.content_offset);
    out.Long(file.content_size);
  }

  ManifestFile Write(const std::vector<DataFile>& files) {
    const DataFile& first = files.front();
    avro::FileWriter writer(Schema(!first.partition.empty()), {});
    for (const DataFile& file : files) WriteEntry(writer.Next(), file);
    const std::string path = Format("{}/m{}.avro", metadata.location, ++written_);
    storage::WriteFile(path, writer.Finish());
    const bool is_data = first.content == FileContent::kData;
    return {.path = path,
            .spec_id = first.spec_id,
            .content = is_data ? ManifestContent::kData : ManifestContent::kDeletes,
            .sequence_number = metadata.last_sequence_number,
            .min_sequence_number = first.sequence_number};
  }

  std::vector<std::pair<ManifestFile, std::vector<DataFile>>> manifests_;
  int written_ = 0;
};

inline DataFile Vector(const std::string& path, int64_t offset, const std::string& target,
                       int64_t partition = 0) {
  DataFile file = Deletes(path, partition);
  file.format = "PUFFIN";
  file.referenced_data_file = target;
  file.content_offset = offset;
  file.content_size = 46;
  return file;
}

}  // namespace freshet::iceberg
