#include "view/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/strings.h"

namespace freshet::view {
namespace {

using Json = nlohmann::ordered_json;

// Lists are cut to this, and have a count beside them.
constexpr size_t kMostNames = 50;

template <typename Names>
Json FirstNames(const Names& names) {
  return std::vector(names.begin(), std::next(names.begin(), std::min(names.size(), kMostNames)));
}

// Such as "event_date=2026-05-04/event_hour=01".
std::string SourcePartitionName(const scan::IcebergSource& source, const iceberg::DataFile& file) {
  const iceberg::TableMetadata& table = *source.table->metadata;
  const iceberg::PartitionSpec* spec = table.FindSpec(file.spec_id);
  std::vector<std::string> parts;
  for (size_t i = 0; spec && i < std::min(spec->fields.size(), file.partition.size()); ++i) {
    const iceberg::PartitionField& field = spec->fields[i];
    const iceberg::Field* column = table.FindField(field.source_id);
    const Type type =
        column ? iceberg::SqlType(ResultType(field.transform, column->type)).value_or(Type())
               : Type();
    parts.push_back(field.name + "=" + FormatValue(file.partition[i], type));
  }
  return parts.empty() ? source.name : Join(parts, "/");
}

void AddIndexUsage(const work::IndexUsage& index, Json& json) {
  if (index.lookups == 0 && index.rows_indexed == 0) return;
  json["keyIndex"] = {
      {"keys", index.keys}, {"rowsFound", index.rows_found}, {"rowsIndexed", index.rows_indexed}};
}

void AddPlacement(const work::Usage& usage, Json& json) {
  if (usage.placement.empty()) return;
  const work::RemoteUsage& remote = usage.remote;
  json.update({{"ranOn", usage.is_spread ? "ray" : "local"},
               {"placement", usage.placement},
               {"remoteUnits", remote.units},
               {"unitsLost", remote.units_lost},
               {"remoteNodes", remote.nodes.size()},
               {"bytesExchanged", remote.exchanged_bytes},
               {"remoteCpuSeconds", static_cast<double>(remote.cpu_micros) / 1e6},
               {"remoteRequests", remote.requests},
               {"remotePeakMemoryBytes", remote.peak_resident_bytes}});
}

}  // namespace

void SourceReads::Add(const scan::IcebergSource& source, std::span<const scan::Input> inputs) {
  const auto is_new = [&](const iceberg::DataFile& file) {
    return seen_.insert(std::hash<std::string_view>()(file.path)).second;
  };
  const iceberg::DataFile* named = nullptr;
  for (const scan::Input& input : inputs) {
    if (const iceberg::DataFile& file = input.file(); is_new(file)) {
      rows += file.record_count;
      bytes += file.size_bytes;
      if (!named || named->spec_id != file.spec_id || named->partition != file.partition) {
        partitions[source.FullName()].insert(SourcePartitionName(source, file));
        named = &file;
      }
    }
    for (const auto* side : {&input.change.before, &input.change.after}) {
      for (const iceberg::DataFilePtr& file : side->value_or(iceberg::DeleteFiles())) {
        if (is_new(*file)) bytes += file->size_bytes;
      }
    }
  }
}

int64_t CountRows(std::span<const iceberg::DataFile> files, iceberg::FileContent content) {
  int64_t rows = 0;
  for (const iceberg::DataFile& file : files)
    rows += file.content == content ? file.record_count : 0;
  return rows;
}

std::string Report::ToJson() const {
  std::vector<std::string> reasons;
  if (!request.note.empty()) reasons.push_back(request.note);
  if (!note.empty()) reasons.push_back(note);
  Json strategies = Json::array(), base_partitions = Json::object(),
       version_ranges = Json::object();
  for (const Choice& choice : choices) {
    reasons.push_back(choice.reason);
    strategies.push_back({{"strategy", choice.strategy},
                          {"reason", choice.reason},
                          {"partitionCount", choice.partitions.size()},
                          {"partitions", FirstNames(choice.partitions)}});
  }
  if (!whole_reads.empty()) {
    reasons.push_back("that amounted to recomputing, as " +
                      Join(whole_reads, " and ", std::identity()));
  }
  for (const auto& [source, names] : reads.partitions) base_partitions[source] = FirstNames(names);
  for (const auto& [source, range] : versions) {
    version_ranges[source] = {{"start", range.start}, {"end", range.end}};
  }
  const auto* range = std::get_if<sql::PartitionRange>(&request.partitions);
  Json json = {
      {"refreshMode",
       mode.empty() ? Json() : Json(whole_reads.empty() ? mode : mode_of_recomputing)},
      {"reason", Join(reasons, "; ")},
      {"strategies", strategies},
      {"sourceRowsRead", reads.rows},
      {"bytesRead", reads.bytes},
      {"rowsWritten", rows_written},
      {"rowsDeleted", rows_deleted},
      {"stateRowsWritten", state_rows_written},
      {"dictionaryKeysAdded", keys_added},
      {"spillBytes", usage.peak_spill_bytes},
      {"peakMemoryBytes", usage.peak_resident_bytes},
      {"units", usage.units},
      {"unitsSplit", usage.units_split},
      {"commits", commits},
      {"compactionsSkipped", skipped_compactions},
      {"upkeep", upkeep},
      {"mvPartitionsToRefresh", FirstNames(partitions)},
      {"pendingPartitions", FirstNames(pending)},
      {"pendingPartitionCount", pending.size()},
      {"nextPartitionStart", pending.empty() ? Json() : Json(pending.back())},
      {"nextPartitionEnd", pending.empty() ? Json() : Json(pending.front())},
      {"nextPartitionValues",
       pending.empty() ? Json()
                       : Json(Join(FirstNames(pending).get<std::vector<std::string>>(), ","))},
      {"refBasePartitionsToRefreshMap", base_partitions},
      {"basePartitionsToRefreshMap", base_partitions},
      {"imvSourceVersionRange", version_ranges},
      {"forceRefresh", request.force},
      {"partitionStart", range ? Json(range->start) : Json()},
      {"partitionEnd", range ? Json(range->end) : Json()},
      {"processStartTime", start_time_ms},
      {"adaptivePartitionRefreshNumber", -1},
      {"planBuilderMessage", Json::object()},
      {"executeOption",
       {{"priority", request.priority},
        {"isMergeRedundant", true},
        {"isManual", request.is_manual},
        {"isSync", request.is_sync}}}};
  AddIndexUsage(usage.index, json);
  AddPlacement(usage, json);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace freshet::view
