#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "iceberg/diff.h"
#include "iceberg/scan.h"

namespace freshet::scan {

// A row id names one row of a list of files: the file's index, then this many bits of position.
inline constexpr int kPositionBits = 40;

// A data file to read. A snapshot is read as the change from no rows at all.
struct Input {
  iceberg::FileChange change;
  SharedOptional<Row> partition;  // Of the table being written, if all its rows go to that one.

  const iceberg::DataFile& file() const { return *change.file; }
};

std::vector<Input> AsInputs(std::vector<iceberg::ScanTask> tasks);

// Neighbouring files of a list, or some rows of one of them: the rows with ids in [begin, end).
// The list must outlive the batch.
struct Batch {
  static Batch All(std::span<const Input> list);

  std::span<const Input> inputs;
  int64_t begin = 0, end = 0;

  int64_t first_file() const { return begin >> kPositionBits; }
  bool IsPartOfFile() const;
  int64_t Rows() const;  // Deleted ones included.
  bool OnlyAdds() const;

  // The one partition that all its rows go to, if that is known.
  std::optional<Row> Partition() const;

  // Two halves, or nothing if it is a single row.
  std::vector<Batch> Split() const;
};

// Cuts the list into batches of at most about `max_rows`, and enough to occupy `workers` when
// the list is worth sharing out. A large batch does not reach into the next partition.
std::vector<Batch> MakeBatches(std::span<const Input> list, int64_t max_rows, int workers);

}  // namespace freshet::scan
