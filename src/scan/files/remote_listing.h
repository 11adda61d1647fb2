#pragma once

#include <string>
#include <vector>

#include "storage/files.h"

// Patterns on S3, which can list only by prefix.
namespace freshet::scan::files {

// A folder has no size and no slash at its end, and on S3 no time.
struct Entry : storage::FileStatus {
  bool is_folder = false;
};

// The files and folders that one canonical pattern names, by the rules of Match.
std::vector<Entry> MatchRemote(const std::string& pattern);

// What lies directly in the folders among `entries`.
std::vector<Entry> ChildrenOf(const std::vector<Entry>& entries);

}  // namespace freshet::scan::files
