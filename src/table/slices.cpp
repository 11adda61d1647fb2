#include "table/slices.h"

#include <algorithm>
#include <memory>

namespace freshet::table {
namespace {

// Fewer are not worth a unit on another machine.
constexpr int64_t kLeastRowsPerSpreadSlice = 100'000;

using SliceUnit = std::function<work::Unit(const Slice&)>;

std::vector<work::Piece> PiecesSharing(const std::vector<Slice>& slices,
                                       const std::shared_ptr<const SliceUnit>& unit) {
  std::vector<work::Piece> pieces;
  pieces.reserve(slices.size());
  for (const Slice& slice : slices) {
    pieces.push_back({.unit = [=] { return (*unit)(slice); },
                      .split = [=] { return PiecesSharing(slice.Cut(2), unit); }});
  }
  return pieces;
}

}  // namespace

int64_t CountSlices(int64_t rows, const work::Executor& executor) {
  const int64_t workers = executor.workers();
  const int64_t needed = rows * 2 / executor.rows_per_unit() + 1;
  if (executor.is_spread() && needed <= workers) {
    if (executor.spreads_everything()) return workers;
    return std::clamp(rows / kLeastRowsPerSpreadSlice, needed, workers);
  }
  return needed == 1 ? 1 : (needed + workers - 1) / workers * workers;
}

bool IsWorthSorting(int64_t slices) { return slices > 4; }

ExchangeLayout LayoutForSlices(int64_t slices) {
  return IsWorthSorting(slices) ? ExchangeLayout{.order = {"hi"}} : ExchangeLayout();
}

std::vector<work::Piece> PiecesOf(const std::vector<Slice>& slices, const SliceUnit& unit) {
  return PiecesSharing(slices, std::make_shared<const SliceUnit>(unit));
}

Exchange Gather(const std::vector<scan::Batch>& batches, const BatchSelect& select,
                ExchangeLayout layout, work::Executor& executor, double share) {
  Exchange rows(executor, std::move(layout));
  const auto write = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return rows.Write(reader.Finish(select(reader, batch)));
  };
  rows.Finish(executor.Run(work::PiecesOf(batches, write), share));
  return rows;
}

SlicedRows::SlicedRows(std::span<const scan::Input> files, BatchSelect select, int64_t slices,
                       work::Executor& executor)
    : files_(files), select_(std::move(select)) {
  if (files.empty() || !(IsWorthSorting(slices) || executor.is_spread())) return;
  const std::vector<scan::Batch> batches = executor.Batches(files);
  if (!IsWorthSorting(slices) && batches.size() == 1) return;
  gathered_ =
      Gather(batches, select_, LayoutForSlices(slices), executor).BySlices(slices, executor);
}

SlicedRows::SlicedRows(std::function<std::string(scan::Reader&)> select, int64_t rows)
    : select_([select = std::move(select)](scan::Reader& reader, const scan::Batch&) {
        return select(reader);
      }),
      rows_(rows) {}

std::string SlicedRows::Read(scan::Reader& reader, const Slice& slice) const {
  if (gathered_) return gathered_->Read(reader, slice);
  return slice.Restrict(select_(reader, scan::Batch::All(files_)));
}

Exchange SlicedRows::Gathered(work::Executor& executor) const {
  return gathered_ ? *gathered_ : Gather(executor.Batches(files_), select_, {}, executor);
}

int64_t SlicedRows::Rows() const { return gathered_ ? gathered_->Rows() : rows_; }

}  // namespace freshet::table
