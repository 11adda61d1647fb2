#include "view/lake/audit.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "scan/reader.h"
#include "table/position_deletes.h"
#include "table/sink.h"
#include "view/lake/state_columns.h"
#include "view/saved_manifests.h"
#include "view/upkeep.h"
#include "view/wording.h"

namespace freshet::view {
namespace {

using Checksums = std::map<Row, Checksum>;
using table::PartitionSet;

bool IsDamage(const Error& error) {
  return error.kind() == ErrorKind::kMissingFile || error.kind() == ErrorKind::kCorrupt;
}

// Adds the weighted rows of `inputs`. With `verifies`, a row that does not match its hash has none.
void AddRows(const CompiledView& view, const iceberg::TableMetadata& table,
             std::span<const scan::Input> inputs, bool verifies, Checksums& checksums,
             work::Executor& executor) {
  std::vector<iceberg::Field> fields;
  std::string hash = scan::FieldName(view.state_columns.back().id);
  if (verifies) {
    fields = table::Sink(table, view.state_columns).fields();
    hash = Format("CASE WHEN {0} = {1} THEN {0} END", hash, table::RowHash(fields));
  }
  fields.push_back(view.state_columns.back());
  for (iceberg::Field& field : fields) field.required = false;
  const auto sum = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        Format("SELECT row_id >> {}, sum(weight)::BIGINT, "
               "(coalesce(sum(weight * ({})::HUGEINT), 0) & {})::BIGINT FROM ({}) GROUP BY 1",
               scan::kPositionBits, hash, INT64_MAX, reader.Read(table, fields, batch)))};
  };
  if (inputs.empty()) return;
  for (const Row& row :
       executor.Run(work::PiecesOf(table::DeletionBatches(inputs, executor), sum)).rows) {
    Checksum& checksum = checksums[inputs[std::get<int64_t>(row[0])].file().partition];
    checksum.rows += std::get<int64_t>(row[1]);
    checksum.sum = static_cast<int64_t>(
        (static_cast<uint64_t>(checksum.sum) + std::get<int64_t>(row[2])) & INT64_MAX);
  }
}

class Auditor {
 public:
  Auditor(const CompiledView& view, Positions& positions, work::Executor& executor, bool may_spread)
      : view_(view),
        table_(*view.table),
        positions_(positions),
        executor_(executor),
        may_spread_(may_spread) {}

  std::string Run() {
    FindTouched();
    if (touched_.empty()) return "another writer's commits changed none of the view's files";
    const table::PartitionedFiles stored =
        table::ListPartitions(table_, &touched_, executor_.stop());
    const PartitionSet changed = FindChanged(stored);
    MarkForRebuild(changed);
    const std::string where = table_.DefaultSpec().fields.empty()
                                  ? ""
                                  : " in " + Counted(std::ssize(touched_), "partition");
    if (changed.empty())
      return Format("another writer rewrote files of the view{}, and kept its rows", where);
    if (where.empty()) return "another writer changed files of the view, and its rows differ";
    return Format("another writer changed files of the view{}, and the rows of {} differ", where,
                  changed.size());
  }

 private:
  void FindTouched() {
    const iceberg::ManifestSet now = iceberg::LoadManifests(table_, table_.CurrentSnapshot());
    const iceberg::ScanOptions options{.stop = executor_.stop()};
    std::vector<iceberg::FileChange> changes;
    try {
      changes = iceberg::DiffFiles(table_, SavedManifests(table_).Load(positions_.ledger.files),
                                   now, options);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      // Then every file is new.
      changes = iceberg::DiffFiles(table_, {}, now, options);
      positions_.ledger.files = {};
      for (const auto& [partition, sum] : positions_.ledger.checksums) touched_.insert(partition);
    }
    for (const iceberg::FileChange& change : changes) {
      touched_.insert(change.file->partition);
      if (!change.before) new_files_.insert(change.file->path);
    }
  }

  PartitionSet FindChanged(const table::PartitionedFiles& stored) const {
    std::vector<scan::Input> own, foreign;
    for (const auto& [partition, files] : stored) {
      for (const scan::Input& input : files.data)
        (new_files_.contains(input.file().path) ? foreign : own).push_back(input);
    }
    if (may_spread_ && !foreign.empty()) executor_.Place(foreign);
    Checksums found;
    try {
      AddRows(view_, table_, own, /*verifies=*/false, found, executor_);
      AddRows(view_, table_, foreign, /*verifies=*/true, found, executor_);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      return touched_;
    }
    const auto of = [](const Checksums& checksums, const Row& partition) {
      return checksums.contains(partition) ? checksums.at(partition) : Checksum();
    };
    PartitionSet changed = touched_;
    std::erase_if(changed, [&](const Row& partition) {
      return of(found, partition) == of(positions_.ledger.checksums, partition);
    });
    return changed;
  }

  void MarkForRebuild(PartitionSet changed) {
    if (changed.empty()) return;
    for (const Row& partition : changed) positions_.ledger.checksums.erase(partition);
    if (view_.single_position) changed = {Row()};
    // The rows of a retired partition go anyway.
    for (const Row& partition : positions_.retired) changed.erase(partition);
    for (Lagging& group : positions_.lagging) {
      for (const Row& partition : changed) group.partitions.erase(partition);
    }
    positions_.lagging.push_back({{"another writer changed its rows"}, std::move(changed)});
  }

  const CompiledView& view_;
  const iceberg::TableMetadata& table_;
  Positions& positions_;
  work::Executor& executor_;
  const bool may_spread_;
  PartitionSet touched_;
  std::set<std::string> new_files_;
};

}  // namespace

bool IsAudited(const iceberg::TableMetadata& view, const Positions& positions) {
  const iceberg::Snapshot* snapshot = view.CurrentSnapshot();
  return !IsInLake(view) ||
         (snapshot && snapshot->manifest_list == positions.ledger.files.manifest_list);
}

std::string Audit(const CompiledView& view, Positions& positions, work::Executor& executor,
                  bool may_spread) {
  if (!view.view.IsInLake() || !positions.head.rebuild_reason.empty()) return "";
  if (!NotedStateFields(*view.table)) {
    positions = {{"another writer dropped or changed the view's state columns"}};
    return "";
  }
  if (!HasStateColumns(*view.table, view.state_columns)) {
    // Their ids are part of the signature, so every partition is to be rebuilt.
    positions.ledger.checksums.clear();
    return "";
  }
  return IsAudited(*view.table, positions) ? ""
                                           : Auditor(view, positions, executor, may_spread).Run();
}

void Tally(const CompiledView& view, const iceberg::TableMetadata& base,
           const iceberg::TableMetadata& next, const PartitionSet& replaced, Ledger& ledger,
           work::Executor& executor) {
  std::erase_if(ledger.checksums, [&](const auto& entry) {
    return replaced.contains(entry.first) || replaced.contains(Row());
  });
  std::vector<scan::Input> inputs;
  for (iceberg::FileChange& change : iceberg::DiffFiles(
           next, iceberg::LoadManifests(base, base.CurrentSnapshot()),
           iceberg::LoadManifests(next, next.CurrentSnapshot()), {.stop = executor.stop()})) {
    if (change.after) inputs.push_back({std::move(change)});
  }
  AddRows(view, next, inputs, /*verifies=*/false, ledger.checksums, executor);
  std::erase_if(ledger.checksums, [](const auto& entry) { return entry.second.rows == 0; });
}

}  // namespace freshet::view
