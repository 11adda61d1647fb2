#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "scan/batch.h"
#include "work/executor.h"

namespace freshet::engine {
class KeyIds;
}

// Dictionaries' keys and ids, kept in memory between statements, so that a few keys are encoded
// without a scan. The least recently used goes first, and all go as the process nears its limit.
//
// Nothing has to tell the cache of a commit. It reads each file that it has not seen with the same
// deletes, and so holds at least the live pairs. If it holds more than there are live rows, or a
// key comes with another id, it starts afresh.
namespace freshet::table {

// The most that all cached dictionaries take together.
int64_t DictionaryCacheCapacity();

// The ids of one version of a dictionary, which stay in memory while this does. Keys of later
// versions may join them.
class CachedIds {
 public:
  // `fields` are the key's, then the id. `files` are all that are live. Null if they do not fit.
  // REQUIRES: the job is not spread, and holds the dictionary's commit lock.
  static std::shared_ptr<const CachedIds> Of(const iceberg::TableMetadata& dictionary,
                                             std::span<const iceberg::Field> fields,
                                             std::span<const scan::Input> files,
                                             work::Executor& executor);

  CachedIds(std::shared_ptr<const engine::KeyIds> ids, std::span<const iceberg::Field> key)
      : ids_(std::move(ids)), key_(key.begin(), key.end()) {}

  // A term for the id of the key that these terms make, or NULL. Only this process can run it.
  std::string IdOf(std::span<const std::string> key) const;

 private:
  const std::shared_ptr<const engine::KeyIds> ids_;
  const std::vector<iceberg::Field> key_;
};

}  // namespace freshet::table
