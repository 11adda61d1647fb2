#pragma once

#include <string>
#include <vector>

#include "work/unit.h"

namespace freshet::work {

// Where a unit reads and writes, in canonical form. It is taken from the SQL and the sources
// themselves, so it includes delete files and temporary files.
struct UnitFiles {
  std::vector<std::string> parquet;  // What DuckDB reads. Sorted, without repeats.
  std::vector<std::string> others;   // What Freshet's own readers do. Likewise.
  std::string folder;                // Of its output. Empty for rows.

  std::vector<std::string> All() const;
};

// REQUIRES: its SQL names files only as read_parquet(LIST, ...), with a list from engine::FileList.
UnitFiles FilesOf(const Unit& unit);

}  // namespace freshet::work
