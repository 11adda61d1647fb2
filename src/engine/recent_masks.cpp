#include "engine/recent_masks.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/format.h"
#include "base/idle_memory.h"
#include "storage/content_version.h"

namespace freshet::engine {
namespace {

constexpr size_t kMostDescribedFiles = 256;
constexpr size_t kLongestDescription = 64 << 10;
constexpr int64_t kLargestKeptMasks = 64 << 10;
constexpr size_t kMostKeptMasks = 16;

struct KeptMasks {
  std::string description;
  RowMasks masks;
};

struct RecentMasks {
  static RecentMasks& Get() {
    static RecentMasks recent;
    return recent;
  }

  RecentMasks() {
    AddIdleMemoryDropper([] {
      const std::scoped_lock lock(Get().mutex);
      Get().kept.clear();
    });
  }

  std::mutex mutex;
  std::list<KeptMasks> kept;  // The most recently used first.
};

// A table's files never change, but it costs little to make sure.
std::string VersionOfFile(const std::string& path) { return path + storage::ContentVersion(path); }

}  // namespace

std::optional<std::string> DescribeMasks(const Query& query) {
  const auto is_select = [](const std::string& sql) { return sql.starts_with("SELECT "); };
  if (query.setup.empty() || !std::ranges::all_of(query.setup, is_select) ||
      !query.sources.empty() || query.files.size() > kMostDescribedFiles) {
    return std::nullopt;
  }
  std::string description;
  const auto add = [&](const std::string& text) {
    if (description.size() <= kLongestDescription)
      description += Format("{}:{}", text.size(), text);
  };
  for (const std::string& statement : query.setup) add(statement);
  for (const TextTable& table : query.tables) {
    description += Format("table {} ", table.width);
    for (const auto& cell : table.cells) add(cell ? "=" + *cell : "");
  }
  description += "files ";
  for (const std::string& file : query.files) add(VersionOfFile(file));
  for (const auto& [files, targets] : query.deletes) {
    for (const auto& [mask, first_id, rows, path] : targets) {
      add(Format("target {} {} {} {}", mask, first_id, rows, path));
    }
    for (const PositionDeletes::File& file : files) {
      add(VersionOfFile(file.location));
      for (const size_t target : file.targets) add(std::to_string(target));
    }
  }
  if (description.size() > kLongestDescription) return std::nullopt;
  return description;
}

bool RecallMasks(const std::string& description, RowMasks& masks) {
  RecentMasks& recent = RecentMasks::Get();
  const std::scoped_lock lock(recent.mutex);
  const auto found = std::ranges::find(recent.kept, description, &KeptMasks::description);
  if (found == recent.kept.end()) return false;
  masks.AddAll(found->masks);
  recent.kept.splice(recent.kept.begin(), recent.kept, found);
  return true;
}

void RememberMasks(std::string description, const RowMasks& masks) {
  if (masks.bytes() > kLargestKeptMasks) return;
  RecentMasks& recent = RecentMasks::Get();
  const std::scoped_lock lock(recent.mutex);
  KeptMasks& newest = recent.kept.emplace_front();
  newest.masks.AddAll(masks);
  newest.description = std::move(description);
  if (recent.kept.size() > kMostKeptMasks) recent.kept.pop_back();
}

}  // namespace freshet::engine
