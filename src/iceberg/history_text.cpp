#include "iceberg/history_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "iceberg/json.h"

namespace freshet::iceberg {
namespace {

void PrintValue(std::string& out, int64_t number) { out += std::to_string(number); }

void PrintValue(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += PrintJson(text);
  }
}

void SeparateItem(std::string& out) {
  if (out.back() != '{' && out.back() != '[') out += ',';
}

void PrintKey(std::string& out, const std::string& name) {
  SeparateItem(out);
  PrintValue(out, name);
  out += ':';
}

template <typename Value>
void PrintMember(std::string& out, const std::string& name, const Value& value) {
  PrintKey(out, name);
  PrintValue(out, value);
}

template <typename Item, typename Print>
void PrintArray(std::string& out, const std::string& name, const std::vector<Item>& items,
                const Print& print) {
  PrintKey(out, name);
  out += '[';
  for (const Item& item : items) {
    SeparateItem(out);
    print(item);
  }
  out += ']';
}

template <typename Entry>
void PrintLog(std::string& out, const std::string& name, const std::vector<Entry>& log,
              const std::string& key, auto Entry::* value) {
  PrintArray(out, name, log, [&](const Entry& entry) {
    out += '{';
    PrintMember(out, key, entry.*value);
    PrintMember(out, "timestamp-ms", entry.timestamp_ms);
    out += '}';
  });
}

}  // namespace

void PrintSnapshot(std::string& out, const Snapshot& snapshot, int format_version) {
  out += '{';
  PrintMember(out, "snapshot-id", snapshot.id);
  if (snapshot.parent_id) PrintMember(out, "parent-snapshot-id", *snapshot.parent_id);
  if (format_version > 1) PrintMember(out, "sequence-number", snapshot.sequence_number);
  PrintMember(out, "timestamp-ms", snapshot.timestamp_ms);
  if (snapshot.manifest_list.empty()) {
    PrintArray(out, "manifests", snapshot.inline_manifests,
               [&](const std::string& path) { PrintValue(out, path); });
  } else {
    PrintMember(out, "manifest-list", snapshot.manifest_list);
  }
  if (!snapshot.summary.empty()) {
    PrintKey(out, "summary");
    out += '{';
    for (const auto& [key, value] : snapshot.summary) PrintMember(out, key, value);
    out += '}';
  }
  if (snapshot.schema_id) PrintMember(out, "schema-id", *snapshot.schema_id);
  if (snapshot.first_row_id) PrintMember(out, "first-row-id", *snapshot.first_row_id);
  if (snapshot.added_rows) PrintMember(out, "added-rows", *snapshot.added_rows);
  for (const auto& [name, json] : snapshot.other_members) {
    PrintKey(out, name);
    out += json;
  }
  out += '}';
}

void PrintHistory(std::string& out, const TableMetadata& table) {
  PrintArray(out, "snapshots", table.snapshots,
             [&](const Snapshot& snapshot) { PrintSnapshot(out, snapshot, table.format_version); });
  PrintLog(out, "snapshot-log", table.snapshot_log, "snapshot-id", &SnapshotLogEntry::snapshot_id);
  PrintLog(out, "metadata-log", table.metadata_log, "metadata-file", &MetadataLogEntry::file);
}

}  // namespace freshet::iceberg
