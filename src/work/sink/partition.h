#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "work/sink/parquet_files.h"
#include "work/sink/spool.h"

namespace freshet::work {

// How large a row group grows, before compression.
struct RowGroupSize {
  static constexpr int64_t kRows = 122'880;  // As DuckDB's own, which it reads in parallel.

  bool IsReachedBy(int64_t rows, int64_t plain_bytes) const {
    return rows >= kRows || plain_bytes >= bytes;
  }

  int64_t bytes = 0;
};

// The rows of one partition that the threads have let go of. Thread-safe until Finish.
class Partition {
 public:
  // If `in_order`, the rows keep the order in which they were given.
  Partition(Row values, const FileFormat& format, std::shared_ptr<Spool> spool, RowGroupSize size,
            bool in_order)
      : values_(std::move(values)),
        format_(format),
        files_(format),
        spool_(std::move(spool)),
        size_(size),
        in_order_(in_order) {}

  // Not if they would overtake rows in the spool that have to come first.
  bool TakesRowGroups() const { return !in_order_ || spilled_.bytes == 0; }
  void Write(const EncodedRowGroup& group) { files_.AddRowGroup(group); }

  // Each takes the runs: to the spool, or to stay in memory as the last rows.
  void Spill(const Runs& runs);
  void Keep(Runs runs);

  const Spool* spool() const { return spool_.get(); }

  // Gives its local files, and lets go of the spool. Calls `check`, which may throw, before each
  // row group.
  std::vector<WrittenFile> Finish(const std::function<void()>& check);

 private:
  const Row values_;
  const FileFormat& format_;
  ParquetFiles files_;
  std::shared_ptr<Spool> spool_;
  const RowGroupSize size_;
  const bool in_order_;

  std::mutex mutex_;
  Spool::Extent spilled_;
  std::vector<Runs> kept_;
};

}  // namespace freshet::work
