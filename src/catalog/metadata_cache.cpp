#include "catalog/metadata_cache.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "storage/files.h"

namespace freshet::catalog {
namespace {

constexpr size_t kMaxRecentTables = 32;
constexpr int kAttempts = 3;
constexpr std::chrono::milliseconds kPause(20);

}  // namespace

TablePtr MetadataCache::Load(const std::string& database, const std::string& name,
                             const std::function<std::string()>& find) {
  for (int attempt = 1;; ++attempt) {
    const std::string location = find();
    try {
      return Read(database, name, location);
    } catch (const Error& error) {
      const bool may_pass =
          error.kind() == ErrorKind::kMissingFile || error.kind() == ErrorKind::kCorrupt;
      if (!may_pass || attempt == kAttempts) throw;
    }
    std::this_thread::sleep_for(kPause);
  }
}

TablePtr MetadataCache::Read(const std::string& database, const std::string& name,
                             const std::string& location) {
  const std::string bytes = storage::ReadFile(location);
  const size_t content_hash = std::hash<std::string>()(bytes);
  {
    const std::scoped_lock lock(mutex_);
    const auto found = recent_.find({database, name});
    if (found != recent_.end() && found->second.content_hash == content_hash &&
        found->second.table->metadata_location == location) {
      return found->second.table;
    }
  }
  auto table = std::make_shared<const Table>(Table{
      .catalog = catalog_,
      .database = database,
      .name = name,
      .metadata_location = location,
      .metadata =
          std::make_shared<const iceberg::TableMetadata>(iceberg::ParseMetadata(bytes, location))});
  const std::scoped_lock lock(mutex_);
  if (recent_.size() >= kMaxRecentTables) recent_.clear();
  recent_[{database, name}] = {content_hash, table};
  return table;
}

}  // namespace freshet::catalog
