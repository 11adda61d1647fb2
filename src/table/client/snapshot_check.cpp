#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/carried_members.h"
#include "iceberg/diff.h"
#include "iceberg/history.h"
#include "scan/reader.h"
#include "storage/files.h"
#include "storage/waiting.h"
#include "table/client/checks.h"
#include "table/definition/definition.h"

namespace freshet::table {
namespace {

using iceberg::FileChange;
using iceberg::Snapshot;
using iceberg::TableMetadata;

// The files that a client has written.
class NewFiles {
 public:
  explicit NewFiles(const TableMetadata& table)
      : folder_(storage::Child(storage::Canonical(table.location), "")) {}

  // Elsewhere a file might be removed under the table. Spelt another way, a sweep would not know
  // it.
  void Add(const std::string& location, int64_t size_bytes = 0) {
    std::string path = storage::Canonical(location);
    const std::string rest =
        path.starts_with(folder_) ? path.substr(folder_.size() - 1) + "/" : "//";
    if (rest.contains("//") || rest.contains("/./") || rest.contains("/../")) {
      Fail(ErrorKind::kInvalid, "The file {} is not in the table's folder, {}", location, folder_);
    }
    sizes_[std::move(path)] = size_bytes;
  }

  // Clients do not sync what they write to a local disk.
  void Secure() const {
    constexpr size_t kParallelRequests = 16;
    const std::vector<std::pair<std::string, int64_t>> files(sizes_.begin(), sizes_.end());
    storage::InParallel(files.size(), kParallelRequests, [&](size_t index) {
      const auto& [path, stated] = files[index];
      const int64_t size = storage::FileSize(path);
      if (stated != 0 && size != stated) {
        Fail(ErrorKind::kInvalid, "The file {} has {} bytes, not {}", path, size, stated);
      }
      storage::SyncFolder(path);
    });
    std::set<std::string> folders;
    for (auto [path, stated] : files) {
      while (path.size() >= folder_.size()) folders.insert(path.erase(path.rfind('/')));
    }
    if (!sizes_.empty()) folders.insert(folder_.substr(0, folder_.rfind('/', folder_.size() - 2)));
    for (const std::string& folder : folders) storage::SyncFolder(folder);
  }

 private:
  const std::string folder_;
  std::map<std::string, int64_t> sizes_;
};

// Whether the fingerprints of the rows that come and go cancel.
bool KeepsRows(const TableMetadata& table, std::vector<FileChange> changes,
               work::Executor& executor) {
  constexpr int64_t kModulus = int64_t{1} << 62;
  std::vector<scan::Input> inputs;
  inputs.reserve(changes.size());
  for (FileChange& change : changes) inputs.push_back({std::move(change)});
  const std::vector<iceberg::Field>& fields = table.CurrentSchema().fields;
  const std::string values =
      Join(fields, ", ", [](const iceberg::Field& field) { return scan::FieldName(field.id); });
  const auto add_up = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        Format("SELECT coalesce(sum(weight * (freshet_fingerprint(0, true, {}).hi >> 1)) % {}, 0)"
               "::BIGINT FROM ({})",
               values, kModulus, reader.Read(table, fields, batch)))};
  };
  int64_t sum = 0;
  for (const Row& row : executor.Run(work::PiecesOf(executor.Batches(inputs), add_up)).rows) {
    sum = (sum + std::get<int64_t>(row.front())) % kModulus;
  }
  return sum == 0;
}

// Views and transactions save work by these labels.
void CheckLabel(const TableMetadata& table, const Snapshot& snapshot,
                std::vector<FileChange> changes, work::Executor& executor) {
  const auto label = snapshot.summary.find("operation");
  const std::string operation = label == snapshot.summary.end() ? "" : label->second;
  const auto removes = [](const FileChange& change) { return change.before.has_value(); };
  const char* fault = nullptr;
  if (operation == "append") {
    if (std::ranges::any_of(changes, removes)) fault = "it removes rows";
  } else if (operation == "replace") {
    if (!KeepsRows(table, std::move(changes), executor)) fault = "it changes rows";
  } else if (operation != "overwrite" && operation != "delete") {
    fault = "there is no such operation";
  }
  if (fault == nullptr) return;
  Fail(ErrorKind::kInvalid, "The snapshot {} is labelled '{}', but {}", snapshot.id, operation,
       fault);
}

// Deletes name a row by its file's path, so they could not tell two copies apart.
void CheckEachFileOnce(const TableMetadata& table, const iceberg::ManifestSet& state,
                       const std::stop_token& stop) {
  std::unordered_set<std::string> paths;
  for (const iceberg::ScanTask& task : iceberg::PlanScan(table, state, {.stop = stop})) {
    if (paths.insert(storage::Canonical(task.file->path)).second) continue;
    Fail(ErrorKind::kInvalid, "The file {} would be in the table twice", task.file->path);
  }
}

void CheckSummary(const Snapshot& snapshot) {
  for (const auto& [key, text] : snapshot.summary) {
    if (!key.starts_with(kOwnPropertyPrefix)) continue;
    Fail(ErrorKind::kInvalid, "The key '{}' of a snapshot's summary is Freshet's own", key);
  }
  // It would pass for Paimon's, whose parent is taken to be the one before.
  if (snapshot.id == snapshot.sequence_number) {
    Fail(ErrorKind::kInvalid, "A snapshot's id must be random, and not its sequence number");
  }
}

void CheckSnapshot(const TableMetadata& table, const Snapshot& snapshot, const Snapshot* parent,
                   work::Executor& executor) {
  CheckSummary(snapshot);
  NewFiles files(table);
  const auto add = [&](const std::string& path, int64_t size_bytes, int64_t sequence_number) {
    files.Add(path, size_bytes);
    if (sequence_number <= snapshot.sequence_number) return;
    Fail(ErrorKind::kInvalid, "The file {} has a later sequence number than its snapshot", path);
  };
  files.Add(snapshot.manifest_list);
  const iceberg::ManifestSet before = iceberg::LoadManifests(table, parent);
  const iceberg::ManifestSet after = iceberg::LoadManifests(table, &snapshot);
  iceberg::ManifestSet fresh;
  for (const iceberg::ManifestFile& manifest : after.manifests) {
    if (std::ranges::contains(before.manifests, manifest.path, &iceberg::ManifestFile::path))
      continue;
    add(manifest.path, manifest.length, manifest.sequence_number);
    fresh.manifests.push_back(manifest);
  }
  std::vector<FileChange> changes =
      iceberg::DiffFiles(table, before, after, {.stop = executor.stop()});
  bool adds_files = false;
  for (const FileChange& change : changes) {
    if (change.before) continue;
    add(change.file->path, change.file->size_bytes, change.file->sequence_number);
    adds_files = true;
  }
  for (const auto& file : iceberg::LiveDeleteFiles(table, fresh, {.stop = executor.stop()})) {
    add(file->path, file->size_bytes, file->sequence_number);
  }
  files.Secure();
  if (adds_files) CheckEachFileOnce(table, after, executor.stop());
  CheckLabel(table, snapshot, std::move(changes), executor);
}

}  // namespace

void AdoptSnapshots(const TableMetadata& base, TableMetadata& next, work::Executor& executor) {
  for (Snapshot& snapshot : next.snapshots) {
    if (base.FindSnapshot(snapshot.id) != nullptr) continue;
    const Snapshot* parent = snapshot.parent_id ? next.FindSnapshot(*snapshot.parent_id) : nullptr;
    if (snapshot.parent_id && parent == nullptr) {
      Fail(ErrorKind::kInvalid, "A commit cannot add a snapshot and expire its parent");
    }
    CheckSnapshot(next, snapshot, parent, executor);
    snapshot.summary[iceberg::kClientKey] = "true";
  }
  NewFiles statistics(next);
  const std::vector<std::string> known = iceberg::StatisticsFiles(base);
  for (const std::string& file : iceberg::StatisticsFiles(next)) {
    if (!std::ranges::contains(known, file)) statistics.Add(file);
  }
  statistics.Secure();
}

}  // namespace freshet::table
