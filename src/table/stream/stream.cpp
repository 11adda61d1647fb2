#include "table/stream/stream.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/random.h"
#include "catalog/builtin_catalog.h"
#include "catalog/catalogs.h"
#include "iceberg/manifest_fetching.h"

namespace freshet::table {

// The members' names are the stored keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamDefinition, source, views, compared_because, comment,
                                   create_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourcePosition, uuid, table_id, snapshot_id, sequence_number,
                                   manifest_list, saved_list, saved_manifests)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamPosition, sources, is_at_start, time)

namespace {

constexpr const char* kPositionKey = "freshet.stream-position";

SourcePosition PositionAt(const SourceSnapshot& at) {
  SourcePosition position{.uuid = at.table->metadata->uuid};
  if (at.table->catalog == catalog::kDefaultCatalog) position.table_id = at.table->id;
  if (!at.snapshot) return position;
  position.snapshot_id = at.snapshot->id;
  position.sequence_number = at.snapshot->sequence_number;
  position.manifest_list = at.snapshot->manifest_list;
  return position;
}

// Paimon gives a snapshot's id to another after a rollback.
bool IsSameSnapshot(const SourcePosition& a, const SourcePosition& b) {
  return a.snapshot_id == b.snapshot_id && a.manifest_list == b.manifest_list;
}

// Every copy gets a new name, so that rivals never write the same file.
void SaveManifests(const std::string& stream_folder, const SourceSnapshot& at,
                   const SourcePosition& old, SourcePosition& position) {
  const auto new_file = [&] { return Format("{}/manifests/{}.avro", stream_folder, RandomUuid()); };
  const iceberg::ManifestSet state = iceberg::LoadManifests(*at.table->metadata, at.snapshot);
  std::vector<const iceberg::ManifestFile*> unsaved;
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    const auto saved = old.saved_manifests.find(manifest.path);
    const bool is_saved = saved != old.saved_manifests.end();
    position.saved_manifests[manifest.path] = is_saved ? saved->second : new_file();
    if (!is_saved) unsaved.push_back(&manifest);
  }
  iceberg::CopyManifests(state, unsaved, [&](const iceberg::ManifestFile& manifest) {
    return position.saved_manifests.at(manifest.path);
  });
  position.saved_list = new_file();
  iceberg::WriteManifestList(position.saved_list, state.manifests);
}

StreamPosition Save(const std::string& stream_folder, const SourceSnapshots& snapshots,
                    StreamPosition position) {
  position.time = NowMicros();
  for (const auto& [name, at] : snapshots) {
    SourcePosition& old = position.sources[name];
    SourcePosition next = PositionAt(at);
    if (at.snapshot && IsSameSnapshot(old, next)) continue;
    if (at.snapshot && next.table_id == 0) SaveManifests(stream_folder, at, old, next);
    old = std::move(next);
  }
  return position;
}

std::vector<catalog::SnapshotHold> HoldsOf(const StreamPosition& position) {
  std::vector<catalog::SnapshotHold> holds;
  for (const auto& [name, source] : position.sources) {
    if (source.table_id == 0 || !source.snapshot()) continue;
    holds.push_back({source.table_id, source.snapshot_id});
  }
  return holds;
}

}  // namespace

Stream::Stream(catalog::TablePtr stored) : version(std::move(stored)) {
  try {
    nlohmann::json::parse(version->definition).get_to(definition);
    nlohmann::json::parse(version->metadata->properties.at(kPositionKey)).get_to(position);
  } catch (const std::exception& error) {
    Fail(ErrorKind::kCorrupt, "What is stored of the stream {} is damaged: {}", Name(),
         error.what());
  }
}

std::string Stream::Name() const { return Format("{}.{}", version->database, version->name); }

iceberg::ManifestSet Stream::Before(const std::string& source, const catalog::Table& table) const {
  const SourcePosition& at = position.sources.at(source);
  if (!at.snapshot()) return {};
  if (at.table_id == 0) {
    return {iceberg::ReadManifestList(at.saved_list),
            [copies = at.saved_manifests](const std::string& path) { return copies.at(path); }};
  }
  const iceberg::Snapshot* snapshot = table.metadata->FindSnapshot(at.snapshot_id);
  if (!snapshot) FailStale(Format("{} no longer has the snapshot {}", source, at.snapshot_id));
  return iceberg::LoadManifests(*table.metadata, snapshot);
}

std::unordered_set<std::string> Stream::Files() const {
  std::unordered_set<std::string> files;
  for (const auto& [name, source] : position.sources) {
    if (!source.saved_list.empty()) files.insert(source.saved_list);
    for (const auto& [path, copy] : source.saved_manifests) files.insert(copy);
  }
  return files;
}

void Stream::FailStale(const std::string& cause) const {
  Fail(ErrorKind::kMissingFile,
       "The stream {} can no longer tell what has changed, as {}. Drop it and create it again",
       Name(), cause);
}

std::vector<std::string> StreamsHolding(catalog::Catalogs& catalogs, int64_t table_id) {
  std::vector<std::string> names;
  for (const catalog::LoadedTable& loaded : catalogs.builtin().LoadAllTables()) {
    if (!loaded.table || loaded.table->kind != catalog::TableKind::kStream) continue;
    const Stream stream(loaded.table);
    if (std::ranges::contains(HoldsOf(stream.position), table_id,
                              &catalog::SnapshotHold::table_id)) {
      names.push_back(stream.Name());
    }
  }
  return names;
}

void CreateStream(const catalog::TableSlot& slot, const std::string& database,
                  const std::string& name, const StreamDefinition& definition,
                  const SourceSnapshots& start, bool is_at_start,
                  catalog::Transaction& transaction) {
  const StreamPosition position = Save(slot.location, start, {.is_at_start = is_at_start});
  const iceberg::Properties properties = {{kPositionKey, nlohmann::json(position).dump()},
                                          {"write.metadata.previous-versions-max", "1"}};
  transaction.CreateTable(slot, database, name,
                          iceberg::NewTable(slot.location, {}, {}, properties, 0),
                          nlohmann::json(definition).dump(), catalog::TableKind::kStream);
  transaction.SetHolds(slot.id, HoldsOf(position));
}

CommitRider MoveStream(const Stream& stream, const SourceSnapshots& end) {
  const auto is_there = [&](const auto& source) {
    return IsSameSnapshot(stream.position.sources.at(source.first), PositionAt(source.second));
  };
  if (!stream.position.is_at_start && std::ranges::all_of(end, is_there)) return {};
  iceberg::TableMetadata next = iceberg::NextVersion(*stream.version->metadata);
  const StreamPosition position = Save(next.location, end, {stream.position.sources});
  next.properties[kPositionKey] = nlohmann::json(position).dump();
  FaultPoint("stream.saved");
  // The sources stay pinned until they are held.
  return [base = stream.version, pins = end, next = std::move(next),
          holds = HoldsOf(position)](catalog::Transaction& transaction) {
    transaction.SwapTable(*base, next);
    transaction.SetHolds(base->id, holds);
  };
}

}  // namespace freshet::table
