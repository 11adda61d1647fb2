#include "iceberg/purge.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/error.h"
#include "base/log.h"
#include "iceberg/carried_members.h"
#include "iceberg/reachable.h"
#include "iceberg/table_properties.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

bool LiesIn(const std::string& file, const std::string& folder) {
  return !file.contains("/../") &&
         storage::Canonical(file).starts_with(storage::Child(storage::Canonical(folder), ""));
}

// The log is short, but each file in it has a log of its own.
std::vector<std::string> MetadataFiles(TableMetadata table) {
  std::vector<std::string> files = {table.file_location};
  while (!table.metadata_log.empty() && !std::ranges::contains(files, table.metadata_log[0].file)) {
    for (const MetadataLogEntry& entry : table.metadata_log) files.push_back(entry.file);
    if (!storage::Exists(table.metadata_log[0].file)) break;
    table = ReadMetadata(table.metadata_log[0].file);
  }
  return files;
}

void RemoveOwn(const TableMetadata& table, std::vector<std::string> files) {
  const std::array folders = {table.location, MetadataFolder(table), DataFolder(table)};
  std::erase_if(files, [&](const std::string& file) {
    return std::ranges::none_of(folders, std::bind_front(LiesIn, file));
  });
  storage::RemoveFiles(files);
}

void RemoveFiles(const TableMetadata& table) {
  std::vector<std::string> files = MetadataFiles(table);
  files.append_range(StatisticsFiles(table));
  files.append_range(ReachableFiles(table, table.snapshots));
  RemoveOwn(table, std::move(files));
  // Only a disk has empty folders. On S3 a new table might lose its first files.
  if (!storage::IsRemote(table.location) && storage::ListFiles(table.location).empty()) {
    storage::RemoveTree(table.location);
  }
}

}  // namespace

void Purge(const std::string& metadata_location) {
  try {
    RemoveFiles(ReadMetadata(metadata_location));
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("Some files of a dropped table stay: {}", error.what()));
  }
}

void PurgeExpired(const TableMetadata& before, const TableMetadata& after) {
  std::vector<Snapshot> expired = before.snapshots;
  std::erase_if(expired,
                [&](const Snapshot& old) { return after.FindSnapshot(old.id) != nullptr; });
  try {
    std::unordered_set<std::string> needed;
    for (const std::string& file : ReachableFiles(after, after.snapshots))
      needed.insert(storage::Canonical(file));
    std::vector<std::string> files(std::from_range, ReachableFiles(before, expired));
    std::erase_if(
        files, [&](const std::string& file) { return needed.contains(storage::Canonical(file)); });
    RemoveOwn(after, std::move(files));
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("Some files of expired snapshots stay: {}", error.what()));
  }
}

}  // namespace freshet::iceberg
