#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scan/reader.h"
#include "table/exchange.h"
#include "table/slice.h"

// Work by key, in slices that fit in memory. Rows carry a hash of their key in the BIGINT column
// `hi`, and a slice is a range of it, so it can be halved without anything being written again.
namespace freshet::table {

// How many slices so many rows take, if each is held twice over: one, or some for each worker. On a
// spread job, rows that would fit in one are shared out too, as far as that is worth a unit.
int64_t CountSlices(int64_t rows, const work::Executor& executor);

// Whether sorting rows by `hi` once costs less than scanning them for each of so many slices.
bool IsWorthSorting(int64_t slices);

// For rows that will be read in so many slices.
ExchangeLayout LayoutForSlices(int64_t slices);

// One piece for each slice, each of which splits with its slice.
std::vector<work::Piece> PiecesOf(const std::vector<Slice>& slices,
                                  const std::function<work::Unit(const Slice&)>& unit);

// Gives a SELECT over a batch of files.
using BatchSelect = std::function<std::string(scan::Reader&, const scan::Batch&)>;

// Has each batch write what `select` makes of it.
Exchange Gather(const std::vector<scan::Batch>& batches, const BatchSelect& select,
                ExchangeLayout layout, work::Executor& executor, double share = 0);

// What `select` makes of some files, to be read in about `slices` slices. The files must outlive
// it. Either each slice scans them all, or they are scanned once, into an exchange. On a spread job
// it is the latter, unless the files make just one batch and the slices are few.
class SlicedRows {
 public:
  SlicedRows(std::span<const scan::Input> files, BatchSelect select, int64_t slices,
             work::Executor& executor);

  // A SELECT that is cheap enough for each slice to repeat, of at most so many rows.
  SlicedRows(std::function<std::string(scan::Reader&)> select, int64_t rows);

  std::string Read(scan::Reader& reader, const Slice& slice) const;

  // All of them as an exchange, which is written now if there is none. REQUIRES: there are files.
  Exchange Gathered(work::Executor& executor) const;

  // At most so many, if `select` gives no more rows than it reads.
  int64_t Rows() const;

 private:
  std::span<const scan::Input> files_;
  BatchSelect select_;
  int64_t rows_ = scan::Batch::All(files_).Rows();
  std::optional<Exchange> gathered_;
};

}  // namespace freshet::table
