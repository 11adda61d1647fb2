#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "work/sink/layout.h"
#include "work/sink/shredder.h"

// A run is a few rows as Parquet's levels and plain values, leaf after leaf, in one piece of
// memory. Runs are kept, spooled and read back as they are, and a row group is encoded from a list
// of them.
namespace freshet::work {

// Whole runs, in order.
struct Runs {
  // Adds one run, of so many rows.
  void Add(const Layout& layout, std::span<const LeafValues> leaves, size_t row_count);
  void Append(Runs&& more);

  std::vector<std::string> blocks;
  int64_t rows = 0;
  int64_t bytes = 0;  // The memory that the blocks take.
};

// Gathers each leaf in turn from runs, which must outlive it and what it gives.
class RunReader {
 public:
  explicit RunReader(const Runs& runs);

  void ReadNext(const Leaf& leaf, LeafValues& all);

 private:
  std::vector<const char*> cursors_;  // One in each run.
};

}  // namespace freshet::work
