#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "table/index/key_index.h"
#include "table/index/lookup.h"
#include "table/index/run_writer.h"

namespace freshet::table::index {

// What stands for a data file in a run.
Digest128 DigestOfFile(const iceberg::DataFile& file);

// For each shelf that has some of the stored files, their indexes. Empty files are on none.
using FilesByShelf = std::map<Digest128, std::vector<int>>;
FilesByShelf ShelvesOf(const StoredState& stored);

// Which run of a shelf answers for each of its stored files. No two do for one.
struct Coverage {
  struct Cover {
    RunPtr run;
    std::vector<int> files;  // For each of the run's, the stored file's index, or kLeftOut.
    int64_t rows = 0;        // In those files.
  };

  // Runs that answer for no file are removed from the index.
  static Coverage Of(KeyIndex& index, const StoredState& stored, Digest128 shelf,
                     const std::vector<int>& files);

  Digest128 shelf = 0;
  std::vector<Cover> covers;   // The one with the fewest rows first.
  std::vector<int> uncovered;  // Indexes of stored files.
};

}  // namespace freshet::table::index
