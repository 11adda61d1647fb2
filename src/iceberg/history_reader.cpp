#include "iceberg/history_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

namespace freshet::iceberg {
namespace {

using simdjson::dom::element;

constexpr size_t kShortestLongHistory = 16 << 10;

// Each of these gives false for a value that is not of the usual form.

bool ReadUsual(element value, int64_t& number) { return value.get(number) == simdjson::SUCCESS; }

template <typename Number>
bool ReadUsual(element value, std::optional<Number>& number) {
  number.reset();
  if (value.is_null()) return true;
  int64_t found = 0;
  if (!ReadUsual(value, found) || !std::in_range<Number>(found)) return false;
  number = static_cast<Number>(found);
  return true;
}

bool ReadUsual(element value, std::string& text) {
  std::string_view found;
  if (value.get(found) != simdjson::SUCCESS) return false;
  text = found;
  return true;
}

template <typename ReadMember>
bool ReadUsualObject(element value, const ReadMember& read) {
  simdjson::dom::object members;
  if (value.get(members) != simdjson::SUCCESS) return false;
  for (const auto& [name, member] : members) {
    if (!read(name, member)) return false;
  }
  return true;
}

bool ReadUsual(element value, Properties& summary) {
  summary.clear();
  return ReadUsualObject(value, [&](std::string_view name, element member) {
    return ReadUsual(member, summary[std::string(name)]);
  });
}

bool ReadUsual(element value, Snapshot& snapshot) {
  std::optional<int64_t> id, time;
  const bool is_usual = ReadUsualObject(value, [&](std::string_view name, element member) {
    if (name == "snapshot-id") return ReadUsual(member, id);
    if (name == "parent-snapshot-id") return ReadUsual(member, snapshot.parent_id);
    if (name == "sequence-number") return ReadUsual(member, snapshot.sequence_number);
    if (name == "timestamp-ms") return ReadUsual(member, time);
    if (name == "manifest-list") return ReadUsual(member, snapshot.manifest_list);
    if (name == "summary") return ReadUsual(member, snapshot.summary);
    if (name == "schema-id") return ReadUsual(member, snapshot.schema_id);
    if (name == "first-row-id") return ReadUsual(member, snapshot.first_row_id);
    return name == "added-rows" && ReadUsual(member, snapshot.added_rows);
  });
  if (!is_usual || !id || !time || snapshot.manifest_list.empty()) return false;
  snapshot.id = *id;
  snapshot.timestamp_ms = *time;
  if (snapshot.parent_id == -1) snapshot.parent_id.reset();
  return true;
}

bool ReadUsual(element value, SnapshotLogEntry& entry) {
  std::optional<int64_t> id, time;
  const bool is_usual = ReadUsualObject(value, [&](std::string_view name, element member) {
    if (name == "snapshot-id") return ReadUsual(member, id);
    return name == "timestamp-ms" && ReadUsual(member, time);
  });
  if (!is_usual || !id || !time) return false;
  entry = {*time, *id};
  return true;
}

template <typename Item>
bool ReadUsual(element value, std::vector<Item>& items) {
  simdjson::dom::array elements;
  if (value.get(elements) != simdjson::SUCCESS) return false;
  items.clear();
  items.reserve(elements.size());
  for (const element each : elements) {
    if (!ReadUsual(each, items.emplace_back())) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> TakeHistory(std::string_view text, TableMetadata& table) {
  if (text.size() < kShortestLongHistory) return std::nullopt;
  simdjson::dom::parser parser;
  element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return std::nullopt;
  std::vector<Snapshot> snapshots;
  std::vector<SnapshotLogEntry> log;
  std::string rest;
  const bool is_usual = ReadUsualObject(root, [&](std::string_view name, element member) {
    if (name == "snapshots") return ReadUsual(member, snapshots);
    if (name == "snapshot-log") return ReadUsual(member, log);
    const auto is_plain = [](char c) { return c >= ' ' && c != '"' && c != '\\'; };
    if (!std::ranges::all_of(name, is_plain)) return false;
    rest.append(rest.empty() ? "\"" : ",\"").append(name).append("\":");
    rest += simdjson::minify(member);
    return true;
  });
  if (!is_usual) return std::nullopt;
  table.snapshots = std::move(snapshots);
  table.snapshot_log = std::move(log);
  return '{' + rest + '}';
}

}  // namespace freshet::iceberg
