#include "table/slices.h"

#include "base/format.h"

namespace freshet::table {

std::vector<Slice> Slice::Cut(int64_t parts) const {
  const Int128 width = Int128{last} - first + 1;
  std::vector<Slice> slices;
  for (int64_t i = 0; i < parts && parts <= width; ++i) {
    slices.push_back({static_cast<int64_t>(first + width * i / parts),
                      static_cast<int64_t>(first + width * (i + 1) / parts - 1)});
  }
  return slices;
}

std::string Slice::Restrict(const std::string& select) const {
  if (*this == Slice()) return select;
  return Format("SELECT * FROM ({}) WHERE hi BETWEEN '{}'::BIGINT AND '{}'::BIGINT", select, first,
                last);
}

int64_t CountSlices(int64_t rows, const work::Executor& executor) {
  const int64_t workers = executor.workers();
  const int64_t needed = rows * 2 / executor.rows_per_unit() + 1;
  return needed == 1 ? 1 : (needed + workers - 1) / workers * workers;
}

bool IsWorthSorting(int64_t slices) { return slices > 4; }

std::vector<work::Piece> PiecesOf(const std::vector<Slice>& slices,
                                  const std::function<work::Unit(const Slice&)>& unit) {
  std::vector<work::Piece> pieces;
  pieces.reserve(slices.size());
  for (const Slice& slice : slices) {
    pieces.push_back({.unit = [=] { return unit(slice); },
                      .split = [=] { return PiecesOf(slice.Cut(2), unit); }});
  }
  return pieces;
}

SlicedRows::SlicedRows(std::span<const scan::Input> files, BatchSelect select, int64_t slices,
                       work::Executor& executor)
    : files_(files), select_(std::move(select)), sorted_(executor) {
  if (!IsWorthSorting(slices)) return;
  const auto sort = [this](const scan::Batch& batch) {
    scan::Reader reader;
    return sorted_.Write(
        reader.Finish(Format("SELECT * FROM ({}) ORDER BY hi", select_(reader, batch))));
  };
  sorted_.Finish(executor.Run(work::PiecesOf(executor.Batches(files), sort)));
}

std::string SlicedRows::Read(scan::Reader& reader, const Slice& slice) const {
  return slice.Restrict(sorted_.empty() ? select_(reader, scan::Batch::All(files_))
                                        : sorted_.Select());
}

int64_t SlicedRows::Rows() const {
  return sorted_.empty() ? scan::Batch::All(files_).Rows() : sorted_.Rows();
}

}  // namespace freshet::table
