#include "table/write/conflicts.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/history.h"
#include "scan/terms.h"
#include "table/definition/rules.h"
#include "table/position_deletes.h"
#include "table/stored_lookup.h"
#include "table/write/removal.h"

namespace freshet::table {
namespace {

[[noreturn]] void FailChangedRows() {
  Fail(ErrorKind::kConflict, "Another commit has changed or deleted some of the same rows");
}

// The live data files of a table, by path.
class LiveFiles {
 public:
  LiveFiles(const iceberg::TableMetadata& table, const std::stop_token& stop) {
    for (iceberg::ScanTask& task : LiveTasks(table, {.stop = stop})) {
      tasks_[task.file->path] = std::move(task);
    }
  }

  const iceberg::ScanTask& Find(const iceberg::ScanTask& earlier) const {
    const auto found = tasks_.find(earlier.file->path);
    if (found != tasks_.end()) return found->second;
    Fail(ErrorKind::kConflict,
         "Another commit has replaced or removed the file {}, which holds some of the rows",
         earlier.file->path);
  }

 private:
  std::unordered_map<std::string, iceberg::ScanTask> tasks_;
};

bool HaveSameDeletes(const iceberg::ScanTask& a, const iceberg::ScanTask& b) {
  const auto identity = [](const iceberg::DataFilePtr& file) { return file->Identity(); };
  return std::ranges::equal(a.deletes, b.deletes, {}, identity, identity);
}

bool GivesAnyRow(const std::vector<scan::Batch>& batches, const BatchSelect& select,
                 work::Executor& executor) {
  const auto probe = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(select(reader, batch) + " LIMIT 1")};
  };
  return !executor.Run(work::PiecesOf(batches, probe)).rows.empty();
}

// Whether a row has come or gone in `changed` that `positions` name, or any row if they are null.
bool TouchesRows(const iceberg::TableMetadata& table, std::span<const scan::Input> changed,
                 const iceberg::DeleteFiles* positions, work::Executor& executor) {
  const auto select = [&](scan::Reader& reader, const scan::Batch& batch) {
    std::string rows = Format("SELECT 1 FROM ({})", reader.Read(table, {}, batch));
    if (!positions) return rows;
    std::vector<Row> files;
    for (const scan::Input& input : batch.inputs) {
      files.push_back({input.file().path, batch.first_file() + std::ssize(files)});
    }
    return Format(
        "{} SEMI JOIN (SELECT (v1 << {}) + pos AS ours FROM ({}) JOIN ({}) ON file_path = v0) "
        "ON row_id = ours",
        rows, scan::kPositionBits, reader.ReadDeletes(*positions),
        reader.Constants({{kVarchar, kBigInt}}, files));
  };
  try {
    return GivesAnyRow(DeletionBatches(changed, executor), select, executor);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile) throw;
    return true;  // The earlier deletes have expired, so there is no telling.
  }
}

bool ShareKey(const iceberg::TableMetadata& table, const Rules& rules,
              std::span<const scan::Input> ours, std::span<const scan::Input> theirs,
              work::Executor& executor) {
  std::vector<iceberg::Field> key;
  key.reserve(rules.key.size());
  for (const int id : rules.key) key.push_back(*table.FindField(id));
  const auto both = [&](const std::string& our_rows, const std::string& their_rows) {
    return Format("SELECT 1 FROM ({}) ours SEMI JOIN ({}) theirs ON {}", our_rows, their_rows,
                  Join(rules.key, " AND ", [](int id) {
                    return Format("ours.{0} IS NOT DISTINCT FROM theirs.{0}", scan::FieldName(id));
                  }));
  };
  if (!executor.is_spread()) {
    const auto select = [&](scan::Reader& reader, const scan::Batch& batch) {
      return both(reader.Read(table, key, scan::Batch::All(ours)), reader.Read(table, key, batch));
    };
    return GivesAnyRow(executor.Batches(theirs), select, executor);
  }
  const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT {0}, freshet_fingerprint(0, {0}).hi AS hi FROM ({1})",
                  Join(rules.key, ", ", scan::FieldName), reader.Read(table, key, batch));
  };
  const StoredLookup lookup(ours, scan::Batch::All(theirs).Rows(), executor);
  const int64_t slices = lookup.CountSlices();
  Exchange their_keys = Gather(executor.Batches(theirs), read, LayoutForSlices(slices), executor)
                            .BySlices(slices, executor);
  const SlicedRows our_keys = lookup.Read(read, slices, [&] { return their_keys; });
  const auto probe = [&](const Slice& slice) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        both(our_keys.Read(reader, slice), their_keys.Read(reader, slice)) + " LIMIT 1")};
  };
  return !executor.Run(PiecesOf(Slice().Cut(slices), probe)).rows.empty();
}

// Gives the tasks their present deletes, and returns the changes to those.
std::vector<scan::Input> Refresh(std::vector<iceberg::ScanTask>& tasks, const LiveFiles& live) {
  std::vector<scan::Input> changed;
  for (iceberg::ScanTask& task : tasks) {
    const iceberg::ScanTask& now = live.Find(task);
    if (!HaveSameDeletes(task, now)) changed.push_back({{now.file, task.deletes, now.deletes}});
    task = now;
  }
  return changed;
}

}  // namespace

void CheckSameRules(const iceberg::TableMetadata& staged, const iceberg::TableMetadata& table) {
  if (&staged == &table) return;
  if (staged.uuid != table.uuid) {
    Fail(ErrorKind::kConflict, "The table has been dropped and made anew since the write began");
  }
  const auto is_newly_required = [&](const iceberg::Field& field) {
    const iceberg::Field* old = staged.CurrentSchema().FindField(field.id);
    return field.required && (old ? !old->required : IsNull(field.initial_default));
  };
  if (ReadRules(staged).version != ReadRules(table).version ||
      std::ranges::any_of(table.CurrentSchema().fields, is_newly_required)) {
    Fail(ErrorKind::kConflict, "The table has been altered since the write began");
  }
}

Removal Rebase(const iceberg::TableMetadata& table, Removal removal, work::Executor& executor) {
  if (removal.snapshot_id == table.current_snapshot_id) return removal;
  removal.snapshot_id = table.current_snapshot_id;
  if (removal.whole_files.empty() && removal.thinned_files.empty()) return removal;
  const LiveFiles live(table, executor.stop());
  iceberg::DeleteFiles positions;
  for (const iceberg::DataFile& file : removal.positions) {
    positions.push_back(std::make_shared<iceberg::DataFile>(file));
  }
  if (TouchesRows(table, Refresh(removal.whole_files, live), nullptr, executor) ||
      TouchesRows(table, Refresh(removal.thinned_files, live), &positions, executor)) {
    FailChangedRows();
  }
  return removal;
}

void CheckUnchanged(const iceberg::TableMetadata& table, const Rewrite& rewrite,
                    const std::stop_token& stop) {
  if (rewrite.read.empty()) return;
  const LiveFiles live(table, stop);
  for (const iceberg::ScanTask& task : rewrite.read) {
    if (!HaveSameDeletes(task, live.Find(task))) FailChangedRows();
  }
}

bool IsOnlyCompactedSince(const iceberg::TableMetadata& table, std::optional<int64_t> snapshot_id) {
  if (!snapshot_id || !table.current_snapshot_id) return false;
  const auto between = iceberg::SnapshotsBetween(table, *snapshot_id, *table.current_snapshot_id);
  return between && !between->empty() &&
         std::ranges::all_of(*between, [](const iceberg::Snapshot* snapshot) {
           return snapshot->summary.at("operation") == "replace";
         });
}

void CheckNoRivalRows(const iceberg::TableMetadata& table, std::optional<int64_t> since) {
  const iceberg::Snapshot* snapshot = table.CurrentSnapshot();
  // The count guards against damaged parent links.
  for (size_t left = table.snapshots.size(); left > 0 && snapshot && snapshot->id != since;
       --left) {
    const auto operation = snapshot->summary.find("operation");
    if (operation != snapshot->summary.end() && operation->second == "overwrite" &&
        snapshot->Counter("added-data-files").value_or(0) > 0) {
      Fail(ErrorKind::kConflict, "Another commit has written rows that the MERGE might match");
    }
    snapshot = iceberg::ParentOf(table, *snapshot);
  }
}

void CheckNoRivalKeys(const iceberg::TableMetadata& before, const iceberg::TableMetadata& table,
                      std::span<const iceberg::DataFile> files, work::Executor& executor) {
  const Rules rules = ReadRules(table);
  if (!rules.IsKeyed() || files.empty()) return;
  std::vector<scan::Input> rivals;
  for (iceberg::FileChange& change : iceberg::DiffFiles(
           table, iceberg::LoadManifests(before, before.CurrentSnapshot()),
           iceberg::LoadManifests(table, table.CurrentSnapshot()), {.stop = executor.stop()})) {
    if (!change.before) rivals.push_back({std::move(change)});
  }
  if (!rivals.empty() && ShareKey(table, rules, NewInputs(files), rivals, executor)) {
    Fail(ErrorKind::kConflict, "Another commit has written some of the same keys");
  }
}

}  // namespace freshet::table
