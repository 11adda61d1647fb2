#include "view/position.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "storage/files.h"
#include "table/sink.h"
#include "view/stored_json.h"

namespace freshet::view {

// The members' names are the stored keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, rebuild_reason, sources, clock, signature, indirect,
                                   meaning, uneven, dictionaries)

namespace {

using nlohmann::json;

// In both the snapshot's summary and the table's properties. A rollback moves only the first.
constexpr const char* kPositionKey = "freshet.position";

std::string Find(const iceberg::Properties& properties, const char* key) {
  const auto entry = properties.find(key);
  return entry == properties.end() ? "" : entry->second;
}

json PartitionsToJson(const table::PartitionSet& partitions, const std::vector<Type>& types) {
  json rows = json::array();
  for (const Row& partition : partitions) {
    json& values = rows.emplace_back(json::array());
    for (size_t i = 0; i < partition.size(); ++i) {
      values.push_back(IsNull(partition[i]) ? json() : json(FormatValue(partition[i], types[i])));
    }
  }
  return rows;
}

table::PartitionSet PartitionsFromJson(const json& rows, const std::vector<Type>& types) {
  table::PartitionSet partitions;
  for (const json& values : rows) {
    Row partition;
    for (const json& text : values) {
      const std::optional<Value> value =
          text.is_null() ? Value()
                         : ParseValue(text.get<std::string>(), types.at(partition.size()));
      if (!value) Fail(ErrorKind::kCorrupt, "{} is not a partition value", text.dump());
      partition.push_back(*value);
    }
    partitions.insert(std::move(partition));
  }
  return partitions;
}

Positions Unknown(std::string reason) { return {.head = {.rebuild_reason = std::move(reason)}}; }

// What differs between two of Position::indirect: best what both have, else what only one has.
std::string NameDifferences(const std::map<std::string, std::string>& old,
                            const std::map<std::string, std::string>& now) {
  std::vector<std::string> changed, others;
  for (const auto& [what, digest] : now) {
    if (!old.contains(what)) {
      others.push_back(what);
    } else if (old.at(what) != digest) {
      changed.push_back(what);
    }
  }
  for (const auto& [what, digest] : old) {
    if (!now.contains(what)) others.push_back(what);
  }
  return Join(changed.empty() ? others : changed, " and ");
}

}  // namespace

const SourceState* Position::FindSource(const std::string& name) const {
  const auto source = std::ranges::find(sources, name, &SourceState::name);
  return source == sources.end() ? nullptr : &*source;
}

std::string Position::BreakSince(const Position& old) const {
  const bool means_another = indirect != old.indirect && meaning != old.meaning;
  for (const SourceState& now : sources) {
    const SourceState* before = old.FindSource(now.name);
    if (before ? before->uuid == now.uuid : means_another) continue;
    return Format("{} was dropped and made again{}", now.name,
                  now.table_id == 0 ? "" : ", or swapped with another");
  }
  if (means_another) {
    return Format("a change to {} changed the query's meaning",
                  NameDifferences(old.indirect, indirect));
  }
  if (signature == old.signature) return "";
  return "a column was replaced or has a new type, or refresh_mode, excluded_refresh_tables or a "
         "limit on partitions changed";
}

std::vector<catalog::SnapshotHold> HoldsOf(const Positions& positions) {
  std::set<catalog::SnapshotHold> holds;
  const auto add = [&](const Position& position) {
    for (const SourceState& source : position.sources) {
      if (source.table_id != 0 && source.snapshot_id)
        holds.insert({source.table_id, *source.snapshot_id});
    }
  };
  add(positions.head);
  for (const Lagging& lagging : positions.lagging) {
    if (!lagging.partitions.empty()) add(lagging.position);
  }
  return {holds.begin(), holds.end()};
}

std::string PositionFile(const iceberg::TableMetadata& view) {
  return Find(view.properties, kPositionKey);
}

Positions LoadPositions(const iceberg::TableMetadata& view) {
  const iceberg::Snapshot* snapshot = view.CurrentSnapshot();
  if (!snapshot) return Unknown(kFirstBuild);
  const std::string file = PositionFile(view);
  const char* const altered = "the view's files were rolled back or changed by another writer";
  if (file.empty() || file != Find(snapshot->summary, kPositionKey)) return Unknown(altered);
  try {
    const json stored = json::parse(storage::ReadFile(file));
    if (stored.at("view_manifest_list") != snapshot->manifest_list) return Unknown(altered);
    const std::vector<Type> types = table::PartitionTypes(view);
    Positions positions{.head = stored.at("head"),
                        .retired = PartitionsFromJson(stored.at("retired"), types),
                        .side_tables = stored.value("side_tables", std::vector<std::string>())};
    for (const json& group : stored.at("lagging")) {
      positions.lagging.push_back(
          {group.at("position"), PartitionsFromJson(group.at("partitions"), types)});
    }
    return positions;
  } catch (const json::exception& error) {
    return Unknown(Format("the position file {} is damaged: {}", file, error.what()));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kIo) throw;
    return Unknown(Format("the position file {} cannot be read: {}", file, error.what()));
  }
}

iceberg::TableMetadata WithPositions(const iceberg::TableMetadata& view,
                                     iceberg::SnapshotChange change, const Positions& positions) {
  const std::string file = Format("{}/positions/{}.json", view.location, RandomUuid());
  change.summary[kPositionKey] = change.properties[kPositionKey] = file;
  iceberg::TableMetadata next = iceberg::BuildSnapshot(view, change).table;

  const std::vector<Type> types = table::PartitionTypes(view);
  json groups = json::array();
  for (const Lagging& lagging : positions.lagging) {
    if (lagging.partitions.empty()) continue;
    groups.push_back({{"position", lagging.position},
                      {"partitions", PartitionsToJson(lagging.partitions, types)}});
  }
  const json stored = {{"view_manifest_list", next.CurrentSnapshot()->manifest_list},
                       {"head", positions.head},
                       {"lagging", std::move(groups)},
                       {"retired", PartitionsToJson(positions.retired, types)},
                       {"side_tables", positions.side_tables}};
  storage::WriteFile(file, stored.dump(-1, ' ', false, json::error_handler_t::replace));
  return next;
}

}  // namespace freshet::view
