#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "iceberg/data_file.h"
#include "work/sink/layout.h"

namespace freshet::work {

// What one leaf holds in one row group. Its size does not follow that of the values.
struct ChunkSummary {
  // Widens the range to some plain values, and gives the number of NaNs among them.
  int64_t Cover(const Leaf& leaf, std::string_view plain);

  // Plain values other than NaN, without their lengths. Those of many kilobytes are cut short.
  struct Range {
    std::string least, greatest;
  };
  std::optional<Range> range;
  int64_t values = 0;  // Includes NULLs and NaNs.
  int64_t nulls = 0;
  int64_t nans = 0;
};

// What one leaf holds in one file. Its size does not follow that of the values.
class LeafStatistics {
 public:
  void Add(const Leaf& leaf, const ChunkSummary& chunk, int64_t stored_bytes);
  iceberg::ColumnStats ForManifest(const Leaf& leaf) const;

 private:
  Value least_, greatest_;
  int64_t values_ = 0, nulls_ = 0, nans_ = 0, stored_bytes_ = 0;
};

}  // namespace freshet::work
