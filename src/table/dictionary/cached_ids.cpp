#include "table/dictionary/cached_ids.h"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "base/ceiling.h"
#include "base/format.h"
#include "base/idle_memory.h"
#include "base/profile.h"
#include "engine/key_ids.h"
#include "plan/printer.h"
#include "scan/reader.h"

namespace freshet::table {
namespace {

using engine::KeyIds;

constexpr int64_t kCacheSharesOfLimit = 6;
constexpr int64_t kLeastBytesPerCachedKey = 24;
constexpr size_t kMostCachedDictionaries = 256;

// A dictionary that did not fit is scanned so often before it is tried again.
constexpr int kScansAfterRefusal = 64;

struct CachedDictionary {
  std::string identity;
  std::shared_ptr<KeyIds> ids;
  // Of the files that `ids` has all of, each named with its deletes.
  std::map<std::string, int64_t> live_rows;
  int scans_left = 0;
};

// One that is being brought up to date is not in it.
class DictionaryCache {
 public:
  static DictionaryCache& Get() {
    static DictionaryCache cache;
    return cache;
  }

  CachedDictionary Take(const std::string& identity) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(kept_, identity, &CachedDictionary::identity);
    if (found == kept_.end()) return {identity};
    CachedDictionary taken = std::move(*found);
    kept_.erase(found);
    return taken;
  }

  void Put(CachedDictionary dictionary) {
    const std::scoped_lock lock(mutex_);
    kept_.push_front(std::move(dictionary));
    if (kept_.size() > kMostCachedDictionaries) kept_.pop_back();
  }

  bool MakeRoom(int64_t bytes) {
    while (KeyIds::TotalBytes() + bytes > DictionaryCacheCapacity()) {
      if (!DropOldest()) return false;
    }
    return HasRoomFor(bytes);
  }

 private:
  DictionaryCache() {
    AddIdleMemoryDropper([] {
      while (Get().DropOldest()) continue;
    });
  }

  bool DropOldest() {
    const std::scoped_lock lock(mutex_);
    const auto oldest = std::ranges::find_last_if(
        kept_, [](const CachedDictionary& dictionary) { return dictionary.ids != nullptr; });
    if (oldest.empty()) return false;
    kept_.erase(oldest.begin());
    return true;
  }

  std::mutex mutex_;
  std::list<CachedDictionary> kept_;  // The most recently used first.
};

// Keys are compared as bytes, so both sides must have the very same types.
std::string KeyArguments(std::span<const iceberg::Field> key, std::span<const std::string> terms) {
  std::string arguments;
  for (size_t i = 0; i < key.size(); ++i)
    arguments += Format(", CAST({} AS {})", terms[i], plan::PrintType(scan::ReadType(key[i])));
  return arguments;
}

std::string NameWithDeletes(const scan::Input& input) {
  std::vector<std::string> deletes;
  for (const iceberg::DataFilePtr& file : *input.change.after)
    deletes.push_back(Format("\n{} {}", file->path, file->content_offset.value_or(0)));
  std::ranges::sort(deletes);
  return std::ranges::fold_left(deletes, input.file().path, std::plus());
}

// Brings a cached dictionary to one version.
class CacheFiller {
 public:
  CacheFiller(const iceberg::TableMetadata& dictionary, std::span<const iceberg::Field> fields,
              std::span<const scan::Input> files, work::Executor& executor)
      : dictionary_(dictionary), fields_(fields), files_(files), executor_(executor) {
    for (const iceberg::Field& field : fields) names_.push_back(scan::FieldName(field.id));
  }

  std::string Identity() const { return dictionary_.uuid + KeyArguments(fields_, names_); }

  // Leaves it without `ids` if they do not fit.
  void Fill(CachedDictionary& cached) const {
    if (cached.ids && CatchUp(cached)) return;
    const bool has_outgrown = cached.ids && cached.ids->refusal() == KeyIds::Refusal::kNoRoom;
    cached = {cached.identity};
    if (!has_outgrown) {
      cached.ids =
          KeyIds::Make([](int64_t bytes) { return DictionaryCache::Get().MakeRoom(bytes); });
      cached.ids->Reserve(scan::Batch::All(files_).Rows());
      if (CatchUp(cached)) return;
    }
    cached = {.identity = cached.identity, .scans_left = kScansAfterRefusal};
  }

 private:
  // Whether it then has exactly the live pairs.
  bool CatchUp(CachedDictionary& cached) const {
    const std::map<std::string, int64_t> seen = std::exchange(cached.live_rows, {});
    std::vector<scan::Input> unseen;
    for (const scan::Input& input : files_) {
      if (const auto found = seen.find(NameWithDeletes(input)); found != seen.end()) {
        cached.live_rows.insert(*found);
      } else {
        unseen.push_back(input);
      }
    }
    const std::vector<int64_t> counts = Add(unseen, *cached.ids);
    for (size_t i = 0; i < unseen.size(); ++i)
      cached.live_rows[NameWithDeletes(unseen[i])] = counts[i];
    int64_t live = 0;
    for (const auto& [name, rows] : cached.live_rows) live += rows;
    return cached.ids->refusal() == KeyIds::Refusal::kNone && cached.ids->size() == live;
  }

  // Gives the number of live rows in each file.
  std::vector<int64_t> Add(std::span<const scan::Input> files, const KeyIds& ids) const {
    std::vector<int64_t> counts(files.size());
    if (files.empty() || ids.refusal() != KeyIds::Refusal::kNone) return counts;
    const ProfileStep step("Cache the dictionary's keys");
    const auto add = [&](const scan::Batch& batch) {
      scan::Reader reader;
      return work::Unit{reader.Finish(Format(
          "SELECT row_id >> {}, count(freshet_add_key_id({}::BIGINT, {}::BIGINT{})) FROM ({}) "
          "GROUP BY 1",
          scan::kPositionBits, ids.handle(), names_.back(),
          KeyArguments(fields_.first(fields_.size() - 1), names_),
          reader.Read(dictionary_, fields_, batch)))};
    };
    for (const Row& row : executor_.Run(work::PiecesOf(executor_.Batches(files), add)).rows) {
      counts[std::get<int64_t>(row[0])] += std::get<int64_t>(row[1]);
      step.AddRows(std::get<int64_t>(row[1]));
    }
    return counts;
  }

  const iceberg::TableMetadata& dictionary_;
  const std::span<const iceberg::Field> fields_;
  const std::span<const scan::Input> files_;
  work::Executor& executor_;
  std::vector<std::string> names_;
};

}  // namespace

int64_t DictionaryCacheCapacity() { return ResidentCeiling() / kCacheSharesOfLimit; }

std::shared_ptr<const CachedIds> CachedIds::Of(const iceberg::TableMetadata& dictionary,
                                               std::span<const iceberg::Field> fields,
                                               std::span<const scan::Input> files,
                                               work::Executor& executor) {
  const CacheFiller filler(dictionary, fields, files, executor);
  CachedDictionary cached = DictionaryCache::Get().Take(filler.Identity());
  if (scan::Batch::All(files).Rows() > DictionaryCacheCapacity() / kLeastBytesPerCachedKey)
    return nullptr;
  if (cached.scans_left > 0) {
    --cached.scans_left;
  } else {
    filler.Fill(cached);
  }
  const std::shared_ptr<const KeyIds> ids = cached.ids;
  DictionaryCache::Get().Put(std::move(cached));
  return ids ? std::make_shared<const CachedIds>(ids, fields.first(fields.size() - 1)) : nullptr;
}

std::string CachedIds::IdOf(std::span<const std::string> key) const {
  return Format("freshet_key_id({}::BIGINT{})", ids_->handle(), KeyArguments(key_, key));
}

}  // namespace freshet::table
