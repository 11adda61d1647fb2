#include "table/index/key_index.h"

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "base/config.h"
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "storage/files.h"
#include "table/index/run.h"

namespace freshet::table::index {
namespace {

constexpr std::chrono::hours kInUseFor{1}, kRestFor{1};
constexpr std::chrono::days kUnusedShelfLife{7};

// The rest of the disk is for data and spilling.
constexpr int64_t kLeastFreeDiskBytes = int64_t{2} << 30;

constexpr std::string_view kRunSuffix = ".run";

std::atomic<KeyIndex*> current_index = nullptr;

// Runs are first written in parts, so they take twice their size for a while.
bool DiskHasRoom(const std::string& folder, int64_t bytes) {
  std::error_code error;
  std::filesystem::create_directory(folder, error);
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  if (error) return false;
  const int64_t spared = std::min(kLeastFreeDiskBytes, static_cast<int64_t>(space.capacity / 4));
  return static_cast<int64_t>(space.available) - 2 * bytes >= spared;
}

std::vector<Run> LoadRuns(const std::string& folder) {
  std::vector<Run> runs;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    const std::string path = each->path().string();
    if (!path.ends_with(kRunSuffix)) continue;
    try {
      runs.push_back(Run::Load(path));
    } catch (const Error& damage) {
      Log(LogLevel::kInfo, Format("{}. It is removed", damage.what()));
      storage::TryRemove(path);
    }
  }
  return runs;
}

}  // namespace

KeyIndex::KeyIndex(std::string folder, const Config& config, Clock::time_point (*now)())
    : folder_(std::move(folder)), now_(now) {
  for (Run& run : LoadRuns(folder_)) Insert(std::move(run));
  Configure(config);
  Ensure(current_index.exchange(this) == nullptr, "a process has one key index");
}

KeyIndex::~KeyIndex() { current_index = nullptr; }

KeyIndex* KeyIndex::Current() { return current_index; }

KeyIndex::Limits KeyIndex::limits() const {
  const std::scoped_lock lock(mutex_);
  return limits_;
}

void KeyIndex::Configure(const Config& config) {
  std::error_code error;
  const auto space = std::filesystem::space(std::filesystem::path(folder_).parent_path(), error);
  const int64_t whole_disk = error ? 0 : static_cast<int64_t>(space.capacity);
  const std::scoped_lock lock(mutex_);
  limits_ = {config.Integer("key_index_disk_size", whole_disk),
             config.Integer("key_index_min_rows")};
  ShrinkTo(limits_.disk_bytes, Clock::time_point::max());
}

int64_t KeyIndex::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

std::vector<RunPtr> KeyIndex::RunsOf(Digest128 shelf) {
  const std::scoped_lock lock(mutex_);
  const auto found = shelves_.find(shelf);
  if (found == shelves_.end()) return {};
  found->second.used_at = now_();
  return found->second.runs;
}

bool KeyIndex::MakeRoom(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = now_();
  ShrinkTo(0, now - kUnusedShelfLife);
  std::erase_if(shelves_, [&](const auto& entry) {
    return entry.second.runs.empty() && entry.second.rests_until <= now;
  });
  return bytes <= limits_.disk_bytes && ShrinkTo(limits_.disk_bytes - bytes, now - kInUseFor) &&
         DiskHasRoom(folder_, bytes);
}

std::string KeyIndex::NewPath() const {
  return storage::Child(folder_, Format("{}{}", RandomUuid(), kRunSuffix));
}

void KeyIndex::Add(Run run, std::span<const RunPtr> replaced) {
  const std::scoped_lock lock(mutex_);
  for (const RunPtr& old : replaced) Erase(old);
  if (!ShrinkTo(limits_.disk_bytes - run.bytes, now_() - kInUseFor)) {
    storage::TryRemove(run.path);
    Fail(ErrorKind::kDiskFull, "The index has reached its key_index_disk_size");
  }
  Insert(std::move(run));
}

void KeyIndex::Remove(const RunPtr& run) {
  const std::scoped_lock lock(mutex_);
  Erase(run);
}

void KeyIndex::RemoveShelf(Digest128 shelf) {
  const std::scoped_lock lock(mutex_);
  Empty(shelves_[shelf]);
}

void KeyIndex::RemoveTablesUnder(std::string_view folder) {
  const std::scoped_lock lock(mutex_);
  const std::string prefix = storage::Child(folder, "");
  for (auto& [name, shelf] : shelves_) {
    if (shelf.runs.empty()) continue;
    if (storage::Child(shelf.runs.front()->table, "").starts_with(prefix)) Empty(shelf);
  }
}

void KeyIndex::GiveUp(Digest128 shelf) {
  const std::scoped_lock lock(mutex_);
  Empty(shelves_[shelf]);
  shelves_[shelf].rests_until = now_() + kRestFor;
}

bool KeyIndex::IsResting(Digest128 shelf) const {
  const std::scoped_lock lock(mutex_);
  const auto found = shelves_.find(shelf);
  return found != shelves_.end() && now_() < found->second.rests_until;
}

void KeyIndex::Insert(Run run) {
  Shelf& shelf = shelves_[run.shelf];
  shelf.used_at = now_();
  bytes_ += run.bytes;
  shelf.runs.push_back(std::make_shared<const Run>(std::move(run)));
}

void KeyIndex::Erase(const RunPtr& run) {
  if (std::erase(shelves_[run->shelf].runs, run) == 0) return;
  bytes_ -= run->bytes;
  storage::TryRemove(run->path);
}

void KeyIndex::Empty(Shelf& shelf) {
  for (const RunPtr& run : std::vector(shelf.runs)) Erase(run);
}

bool KeyIndex::ShrinkTo(int64_t bytes, Clock::time_point used_before) {
  if (bytes_ <= bytes) return true;
  std::vector<Shelf*> unused;
  for (auto& [name, shelf] : shelves_) {
    if (shelf.used_at < used_before) unused.push_back(&shelf);
  }
  std::ranges::sort(unused, {}, &Shelf::used_at);
  for (Shelf* shelf : unused) {
    if (bytes_ > bytes) Empty(*shelf);
  }
  return bytes_ <= bytes;
}

}  // namespace freshet::table::index
