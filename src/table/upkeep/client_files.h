#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "storage/files.h"

namespace freshet::table {

// Whether Freshet gave the file its name.
bool IsOwnFile(const std::string& location);

// Other engines write into a native table's folder without telling Freshet, and commit later. So a
// file that Freshet did not name, and has not seen committed, stays until it is three days old.
class ClientFiles {
 public:
  enum class Wait {
    kAny,
    kEngines,  // Only files with a UUID in their name, as every Iceberg library gives them.
    kNone,
  };

  // Takes those that may yet be committed out of `unneeded`, which must be all such files of the
  // table. Those in `expired` have been committed, which is remembered for as long as they exist.
  void Spare(std::vector<storage::FileStatus>& unneeded,
             const std::unordered_set<std::string>& expired, Wait wait);

  int64_t spared() const { return spared_; }  // By the last call.

 private:
  std::unordered_set<std::string> expired_;
  int64_t spared_ = 0;
};

}  // namespace freshet::table
