#include "table/write/draft.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "scan/stamps.h"
#include "storage/files.h"
#include "table/definition/rules.h"
#include "table/definition/stored.h"
#include "table/write/conflicts.h"
#include "table/write/deletion_vectors.h"
#include "table/write/removal.h"
#include "table/write/upsert.h"

namespace freshet::table {
namespace {

bool IsData(const iceberg::DataFile& file) { return file.content == iceberg::FileContent::kData; }

}  // namespace

class Draft::Leftovers {
 public:
  ~Leftovers() { storage::TryRemoveFiles(std::vector(paths.begin(), paths.end())); }

  void Add(const std::vector<iceberg::DataFile>& files) {
    for (const iceberg::DataFile& file : files) paths.insert(file.path);
  }

  std::set<std::string> paths;
  std::shared_ptr<void> ids;
};

Draft::Draft(MetadataPtr base, IdCounters& ids)
    : base_(std::move(base)), ids_(&ids), leftovers_(std::make_shared<Leftovers>()) {
  leftovers_->ids = ids.Hold(*base_);
}

Draft Draft::With(const std::vector<Change>& changes, work::Executor& executor) const {
  Draft draft = *this;
  for (const Change& change : changes) draft.Apply(change, executor);
  return draft;
}

void Draft::Apply(const Change& change, work::Executor& executor) {
  for (const iceberg::DataFile& file : FilesOf(change)) callers_files_.push_back(file.path);
  if (const auto* append = std::get_if<Append>(&change)) {
    Add(*append);
  } else if (const auto* removal = std::get_if<Removal>(&change)) {
    before_removal_ = Version();
    was_removal_stale_ = removal->snapshot_id != before_removal_->current_snapshot_id;
    Remove(*removal, executor);
  } else if (const auto* upsert = std::get_if<Upsert>(&change)) {
    const MetadataPtr stored = upsert->inherits_ids ? before_removal_ : Version();
    Ensure(stored != nullptr, "ids are inherited from removed rows");
    // It adds keys without the row lock, and the Removal would leave their rows beside the new
    // ones.
    if (upsert->inherits_ids && was_removal_stale_ && ReadRules(*stored).IsKeyed()) {
      Fail(ErrorKind::kConflict, "dict_encode added keys to the table while it was overwritten");
    }
    const MergedUpsert merged = MergeUpsert(*stored, *upsert, *ids_, executor);
    leftovers_->Add(merged.removal.positions);
    leftovers_->Add(merged.append.files);
    Remove(merged.removal, executor);
    Add(merged.append);
  } else {
    const auto& rewrite = std::get<Rewrite>(change);
    CheckUnchanged(*Version(), rewrite, executor.stop());
    for (const iceberg::DataFile& file : rewrite.removed) Drop(file);
    std::ranges::copy(rewrite.added, std::back_inserter(net_.added));
    net_.summary.insert(rewrite.summary.begin(), rewrite.summary.end());
    steps_.push_back(change);
    version_ = nullptr;
  }
}

void Draft::Add(const Append& append) {
  if (append.files.empty()) return;
  const bool is_native = base_->properties.contains(kRulesProperty);
  for (const iceberg::DataFile& file : append.files) {
    net_.added.push_back(file);
    if (is_native) scan::SetPlace(net_.added.back(), next_place_++);
  }
  steps_.emplace_back(append);
  version_ = nullptr;
}

void Draft::Remove(const Removal& requested, work::Executor& executor) {
  const MetadataPtr table = Version();
  if (requested.forbids_rival_rows && requested.snapshot_id != table->current_snapshot_id) {
    CheckNoRivalRows(*base_, requested.snapshot_id);
  }
  Removal removal = Rebase(*table, requested, executor);
  if (removal.whole_files.empty() && removal.thinned_files.empty() && !removal.forbids_rival_rows) {
    return;
  }

  std::vector<iceberg::ScanTask> released = removal.whole_files;
  std::vector<iceberg::DataFile> deletes = removal.positions;
  if (table->format_version >= 3 && !removal.thinned_files.empty()) {
    deletes = WriteVectors(*table, removal.thinned_files, removal.positions, executor);
    leftovers_->Add(deletes);
    std::ranges::copy(removal.thinned_files, std::back_inserter(released));
  }
  DropUnusedDeletes(released, executor.stop());
  for (const iceberg::ScanTask& task : removal.whole_files) Drop(*task.file);
  std::ranges::move(deletes, std::back_inserter(net_.added));
  removal.snapshot_id = base_->current_snapshot_id;
  steps_.emplace_back(std::move(removal));
  version_ = nullptr;
}

void Draft::Drop(const iceberg::DataFile& file) {
  const auto own = std::ranges::find(net_.added, file.Identity(), &iceberg::DataFile::Identity);
  if (own == net_.added.end()) {
    net_.removed.push_back(file);
  } else {
    net_.added.erase(own);
  }
}

// `released` are data files that are about to have no more use for their positional deletes.
void Draft::DropUnusedDeletes(const std::vector<iceberg::ScanTask>& released,
                              const std::stop_token& stop) {
  std::map<std::pair<std::string_view, int64_t>, iceberg::DataFilePtr> unused;
  std::set<std::string_view> released_paths;
  bool may_be_shared = false;
  for (const iceberg::ScanTask& task : released) {
    released_paths.insert(task.file->path);
    for (const iceberg::DataFilePtr& file : task.deletes) {
      if (file->content != iceberg::FileContent::kPositionDeletes) continue;
      unused.emplace(file->Identity(), file);
      may_be_shared |= file->referenced_data_file.empty();
    }
  }
  if (may_be_shared) {
    for (const iceberg::ScanTask& task : LiveTasks(*Version(), {.stop = stop})) {
      if (released_paths.contains(task.file->path)) continue;
      for (const iceberg::DataFilePtr& file : task.deletes) unused.erase(file->Identity());
    }
  }
  for (const auto& [identity, file] : unused) Drop(*file);
}

std::string Draft::Operation() const {
  const auto is_rewrite = [](const Change& step) { return std::holds_alternative<Rewrite>(step); };
  const auto is_append = [](const Change& step) { return std::holds_alternative<Append>(step); };
  if (std::ranges::all_of(steps_, is_rewrite)) return "replace";
  if (std::ranges::all_of(steps_, is_append)) return "append";
  return std::ranges::any_of(net_.added, IsData) ? "overwrite" : "delete";
}

const MetadataPtr& Draft::Version() {
  if (version_) return version_;
  manifests_.clear();
  if (net_.added.empty() && net_.removed.empty()) return version_ = base_;
  net_.operation = Operation();
  iceberg::BuiltSnapshot built = iceberg::BuildSnapshot(*base_, net_);
  manifests_ = std::move(built.written);
  leftovers_->paths.insert(manifests_.begin(), manifests_.end());
  ids_->Store(built.table);
  return version_ = std::make_shared<iceberg::TableMetadata>(std::move(built.table));
}

Draft Draft::Rebased(MetadataPtr latest, work::Executor& executor) const {
  Draft draft(std::move(latest), *ids_);
  draft.leftovers_ = leftovers_;
  for (const Change& step : steps_) draft.Apply(step, executor);
  draft.callers_files_ = callers_files_;
  std::vector<iceberg::DataFile> data;
  std::ranges::copy_if(net_.added, std::back_inserter(data), IsData);
  CheckNoRivalKeys(*base_, *draft.base_, data, executor);
  return draft;
}

void Draft::Keep(bool was_committed) {
  Ensure(version_ != nullptr, "a draft is built before it is committed");
  ids_->Keep(*version_);
  std::set<std::string>& paths = leftovers_->paths;
  if (was_committed) paths.insert(callers_files_.begin(), callers_files_.end());
  for (const iceberg::DataFile& file : net_.added) paths.erase(file.path);
  for (const std::string& manifest : manifests_) paths.erase(manifest);
}

}  // namespace freshet::table
