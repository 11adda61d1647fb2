#include "work/sink/row_sizes.h"

namespace freshet::work {
namespace {

constexpr size_t kMostMeasuredEntries = 64 << 10;
constexpr size_t kLongestShortEntry = 128;

// 0 unless all are short.
size_t MeanOfShortEntries(const engine::ColumnView& entries, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t size = entries.SizeOf(i);
    if (size > kLongestShortEntry) return 0;
    total += size;
  }
  return total / count;
}

}  // namespace

// What can be taken for the size of every row, or 0 if each must be looked at.
size_t RowSizes::UsualSize(const engine::ColumnView& column, KnownDictionary& known) {
  if (column.width() != 0) return column.width();
  if (column.is_constant()) return column.Entries().SizeOf(0);
  const size_t count = column.dictionary_size();
  if (column.dictionary_id().empty() || count == 0 || count > kMostMeasuredEntries) return 0;
  if (known.id != column.dictionary_id()) {
    known = {std::string(column.dictionary_id()), MeanOfShortEntries(column.Entries(), count)};
  }
  return known.usual_size;
}

void RowSizes::Measure(std::span<const engine::ColumnView> columns, size_t rows) {
  dictionaries_.resize(columns.size());
  sizes_.assign(rows, 0);
  size_t shared = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    const size_t usual = UsualSize(columns[i], dictionaries_[i]);
    if (usual == 0) columns[i].AddSizes(sizes_);
    shared += usual;
  }
  for (int64_t& size : sizes_) size += static_cast<int64_t>(shared);
}

}  // namespace freshet::work
