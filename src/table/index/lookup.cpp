#include "table/index/lookup.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/error.h"
#include "base/log.h"
#include "base/profile.h"
#include "table/index/addition.h"
#include "table/index/probe.h"

namespace freshet::table {
namespace index {
namespace {

// A key costs about what scanning so many rows does, if its new row is to be indexed too.
constexpr int64_t kScannedRowsPerKey = 32;
// The keys are held outside any lease.
constexpr int64_t kMostKeys = 1'000'000;
// Each shelf costs files and units of its own.
constexpr int64_t kLeastRowsPerShelf = 50'000;

// So that no refresh is held up for long. Later ones add the rest.
constexpr int64_t kMostRowsAddedAtOnce = 100'000'000;

bool IsWorthwhile(const KeyIndex::Limits& limits, int64_t rows, int64_t keys) {
  return limits.least_rows == 0 || rows >= std::max(limits.least_rows, keys * kScannedRowsPerKey);
}

class Lookup {
 public:
  Lookup(KeyIndex& index, const StoredState& stored, work::Executor& executor)
      : index_(index), stored_(stored), executor_(executor), shelves_(ShelvesOf(stored)) {}

  std::optional<SlicedRows> Find(const std::function<std::string(scan::Reader&)>& select_keys) {
    if (!Prepare(select_keys)) return std::nullopt;
    SlicedRows found = Probe(stored_, coverages_, keys_, executor_);
    ++executor_.index_usage().lookups;
    executor_.index_usage().keys += std::ssize(keys_);
    executor_.index_usage().rows_found += found.Rows();
    return found;
  }

  // Whether a scan may succeed in spite of the error. If so, the index learns from it.
  bool Recover(const Error& error) {
    using enum ErrorKind;
    const bool is_damage = (error.kind() == kCorrupt || error.kind() == kMissingFile) &&
                           std::string_view(error.what()).contains(index_.folder());
    const bool would_recur =
        std::ranges::contains(std::array{kUnsupported, kIo, kDiskFull, kOutOfMemory}, error.kind());
    if (!is_damage && !would_recur) return false;
    Log(LogLevel::kWarning,
        Format("Scanning {} in place of its index: {}", stored_.table.location, error.what()));
    if (has_change_failed_ && !is_damage) return true;
    for (const auto& [shelf, files] : shelves_) {
      is_damage ? index_.RemoveShelf(shelf) : index_.GiveUp(shelf);
    }
    return true;
  }

 private:
  // Gathers the keys while it indexes new files. Gives whether all files are then covered.
  bool Prepare(const std::function<std::string(scan::Reader&)>& select_keys) {
    int64_t missing = Survey();
    if (missing > 0 && !index_.MakeRoom(missing * EstimateEntryBytes())) return false;
    const work::TempFolder folder(executor_);
    std::vector<work::Piece> reads = {ReadChange(select_keys)}, merges;
    std::deque<Addition> additions;
    int64_t added = 0;
    for (Coverage& coverage : coverages_) {
      size_t count = 0;
      while (count < coverage.uncovered.size() && added < kMostRowsAddedAtOnce) {
        added += RowsOf(coverage.uncovered[count++]);
      }
      coverage.uncovered.resize(count);
      if (count == 0) continue;
      Addition& addition = additions.emplace_back(index_, stored_, coverage, folder.path());
      reads.append_range(addition.ReadFiles(executor_));
      merges.append_range(addition.Merge(executor_));
    }
    executor_.Run(std::move(reads));
    executor_.Run(std::move(merges));
    executor_.index_usage().rows_indexed += added;
    if (!additions.empty()) missing = Survey();
    return missing == 0;
  }

  work::Piece ReadChange(const std::function<std::string(scan::Reader&)>& select_keys) {
    const auto watched = [this](const auto& step) {
      return [this, step](const auto&... arguments) {
        has_change_failed_ = false;
        try {
          return step(arguments...);
        } catch (const Error& error) {
          has_change_failed_ = error.kind() != ErrorKind::kCancelled;
          throw;
        }
      };
    };
    const work::Piece piece = GatherKeys(select_keys, keys_);
    return {.unit = watched(piece.unit), .run = watched(piece.run)};
  }

  // Gives how many rows no run covers.
  int64_t Survey() {
    coverages_.clear();
    int64_t missing = 0;
    for (const auto& [shelf, files] : shelves_) {
      coverages_.push_back(Coverage::Of(index_, stored_, shelf, files));
      for (const int file : coverages_.back().uncovered) missing += RowsOf(file);
    }
    return missing;
  }

  int64_t RowsOf(int file) const { return stored_.files[file].file().record_count; }

  // The fingerprint, the place, and small numbers.
  int64_t EstimateEntryBytes() const { return 24 + 2 * std::ssize(stored_.fields); }

  KeyIndex& index_;
  const StoredState& stored_;
  work::Executor& executor_;
  const FilesByShelf shelves_;
  std::vector<Coverage> coverages_;
  std::vector<uint64_t> keys_;      // They ascend.
  bool has_change_failed_ = false;  // Which says nothing against the index.
};

}  // namespace
}  // namespace index

std::string StoredState::Read(scan::Reader& reader, const scan::Batch& batch) const {
  return rename(reader.Read(table, fields, batch));
}

bool IndexServes(const StoredState& stored, int64_t keys, const work::Executor& executor) {
  const index::KeyIndex* key_index = index::KeyIndex::Current();
  if (key_index == nullptr || executor.is_spread() || keys > index::kMostKeys) return false;
  const index::KeyIndex::Limits limits = key_index->limits();
  const int64_t rows = scan::Batch::All(stored.files).Rows();
  const auto is_nested = [](const iceberg::Field& field) { return field.type.IsNested(); };
  if (limits.disk_bytes == 0 || rows == 0 || !index::IsWorthwhile(limits, rows, keys) ||
      std::ranges::any_of(stored.fields, is_nested)) {
    return false;
  }
  const index::FilesByShelf shelves = index::ShelvesOf(stored);
  if (rows < std::ssize(shelves) * std::min(limits.least_rows, index::kLeastRowsPerShelf)) {
    return false;
  }
  return std::ranges::none_of(shelves, [&](const auto& shelf) {
    return shelf.second.size() > index::Entry::kMostFiles || key_index->IsResting(shelf.first);
  });
}

std::optional<SlicedRows> FindInIndex(const StoredState& stored, int64_t keys,
                                      const std::function<std::string(scan::Reader&)>& select_keys,
                                      work::Executor& executor) {
  if (!IndexServes(stored, keys, executor)) return std::nullopt;
  const ProfileStep step("Look up keys in the index");
  index::Lookup lookup(*index::KeyIndex::Current(), stored, executor);
  try {
    return lookup.Find(select_keys);
  } catch (const Error& error) {
    if (!lookup.Recover(error)) throw;
    return std::nullopt;
  }
}

}  // namespace freshet::table
