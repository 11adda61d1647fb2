#pragma once

#include <optional>
#include <string>

#include "iceberg/metadata.h"

// Tables that are found by their place in the file system.
namespace freshet::iceberg {

// `path` is a metadata file, or a table's folder. With `allow_moved_paths` the table's files are
// looked for where they lie relative to that metadata file, whatever prefix they are recorded with.
TableMetadata OpenTable(const std::string& path, bool allow_moved_paths = false);

// The newest committed metadata file of a table in the Hadoop layout, or nothing if the folder
// holds no such table. The version hint may be stale, empty or missing.
std::optional<std::string> FindCurrentMetadata(const std::string& table_folder);

}  // namespace freshet::iceberg
