#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "scan/reader.h"
#include "table/exchange.h"

// Work by key, in slices that fit in memory. Rows carry a hash of their key in the BIGINT column
// `hi`, and a slice is a range of it, so it can be halved without anything being written again.
namespace freshet::table {

// The rows whose `hi` is in [first, last].
struct Slice {
  int64_t first = std::numeric_limits<int64_t>::min();
  int64_t last = std::numeric_limits<int64_t>::max();

  std::vector<Slice> Cut(int64_t parts) const;
  std::string Restrict(const std::string& select) const;
  bool operator==(const Slice&) const = default;
};

// How many slices so many rows take, if each is held twice over: one, or some for each worker.
int64_t CountSlices(int64_t rows, const work::Executor& executor);

// Whether sorting rows by `hi` once costs less than scanning them for each of so many slices.
bool IsWorthSorting(int64_t slices);

// One piece for each slice, each of which splits with its slice.
std::vector<work::Piece> PiecesOf(const std::vector<Slice>& slices,
                                  const std::function<work::Unit(const Slice&)>& unit);

// Gives a SELECT over a batch of files.
using BatchSelect = std::function<std::string(scan::Reader&, const scan::Batch&)>;

// What `select` makes of some files, to be read in about `slices` slices. The files must outlive
// it.
class SlicedRows {
 public:
  SlicedRows(std::span<const scan::Input> files, BatchSelect select, int64_t slices,
             work::Executor& executor);

  std::string Read(scan::Reader& reader, const Slice& slice) const;

  // At most so many, if `select` gives no more rows than it reads.
  int64_t Rows() const;

 private:
  std::span<const scan::Input> files_;
  BatchSelect select_;
  Exchange sorted_;
};

}  // namespace freshet::table
