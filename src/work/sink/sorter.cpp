#include "work/sink/sorter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/bytes.h"

namespace freshet::work {

using engine::ColumnView;

Sorter::Sorter(const FileFormat& format, Limits limits, FindPartition find, const std::string& job)
    : format_(format),
      layout_(format.layout),
      limits_(limits),
      find_(std::move(find)),
      shredder_(layout_),
      memory_(job) {}

// A chunk of wide rows may be larger than the buffer, so it is taken a slice at a time.
void Sorter::Add(std::span<const ColumnView> columns, size_t rows) {
  Measure(columns.first(layout_.columns.size()), rows);
  for (size_t begin = 0, end = 0; begin < rows; begin = end) {
    for (int64_t bytes = 0; end < rows && bytes < limits_.row_group.bytes / 8;) {
      bytes += row_sizes_.sizes()[end++];
    }
    AddSlice(columns, begin, end);
    if (memory_.bytes() > limits_.buffer_bytes) MakeRoom();
  }
}

void Sorter::Measure(std::span<const ColumnView> columns, size_t rows) {
  row_sizes_.Measure(columns, rows);
  const std::span<const int64_t> sizes = row_sizes_.sizes();
  const auto largest = std::ranges::max_element(sizes);
  if (largest == sizes.end() || *largest <= limits_.row_bytes) return;
  const auto size_of = [&](const ColumnView& c) { return c.SizeOf(largest - sizes.begin()); };
  const auto widest = std::ranges::max_element(columns, {}, size_of);
  Fail(ErrorKind::kOutOfMemory,
       "Out of memory: the column {} has a value of {}, and a whole row may take only {}",
       layout_.columns[widest - columns.begin()].name,
       FormatBytes(static_cast<int64_t>(size_of(*widest))), FormatBytes(limits_.row_bytes));
}

void Sorter::AddSlice(std::span<const ColumnView> columns, size_t begin, size_t end) {
  const std::span<const ColumnView> keys = columns.subspan(layout_.columns.size());
  const std::span<const int64_t> sizes = row_sizes_.sizes();
  if (std::ranges::all_of(keys, &ColumnView::is_constant)) {
    Bin& bin = BinOf(keys, begin);
    bin.rows.resize(end - begin);
    std::ranges::iota(bin.rows, static_cast<uint32_t>(begin));
    bin.rows_bytes = std::ranges::fold_left(sizes.subspan(begin, end - begin), 0L, std::plus());
    return AddToBin(columns, keys.empty(), bin);
  }
  std::vector<Bin*> used;
  for (size_t row = begin; row < end; ++row) {
    Bin& bin = BinOf(keys, row);
    if (bin.rows.empty()) used.push_back(&bin);
    bin.rows.push_back(static_cast<uint32_t>(row));
    bin.rows_bytes += sizes[row];
  }
  for (Bin* bin : used) AddToBin(columns, /*is_only_partition=*/false, *bin);
}

void Sorter::AddToBin(std::span<const ColumnView> columns, bool is_only_partition, Bin& bin) {
  const std::vector<uint32_t> rows = std::exchange(bin.rows, {});
  const int64_t bytes = std::exchange(bin.rows_bytes, 0);
  const int64_t gathered = bin.runs.bytes + bytes;
  const bool has_earned = is_only_partition || gathered >= limits_.buffer_bytes / 4 ||
                          limits_.row_group.IsReachedBy(2 * bin.runs.rows, 2 * gathered);
  if (bin.encoder == nullptr && has_earned && bin.partition->TakesRowGroups()) {
    bin.encoder = std::make_unique<RowGroupEncoder>(layout_, format_.codec);
    bin.encoder->Add(std::exchange(bin.runs, {}));
  }
  if (bin.encoder != nullptr) {
    coded_values_ += bin.encoder->Add(columns, rows, bytes, shredder_);
    if (limits_.row_group.IsReachedBy(bin.encoder->rows(), bin.encoder->plain_bytes())) {
      bin.partition->Write(bin.encoder->Finish());
    }
  } else {
    bin.runs.Add(layout_, shredder_.Shred(columns, rows), rows.size());
    if (limits_.row_group.IsReachedBy(bin.runs.rows, bin.runs.bytes)) Empty(bin);
  }
  Charge(bin);
}

Sorter::Bin& Sorter::BinOf(std::span<const ColumnView> keys, size_t row) {
  key_.clear();
  for (const ColumnView& column : keys) {
    key_ += column.IsNull(row) ? '0' : '1';
    if (column.IsNull(row)) continue;
    const std::string_view bytes = column.Bytes(row);
    if (column.width() == 0) key_ += iceberg::ToLittleEndian(static_cast<uint32_t>(bytes.size()));
    key_ += bytes;
  }
  if (last_bin_ != nullptr && key_ == last_key_) return *last_bin_;
  Bin& bin = bins_[key_];
  if (bin.partition == nullptr) {
    Row values;
    for (const ColumnView& column : keys) values.push_back(column.Read(row));
    bin.partition = &find_(std::move(values));
  }
  std::swap(key_, last_key_);
  last_bin_ = &bin;
  return bin;
}

void Sorter::Charge(Bin& bin) {
  const int64_t bytes = bin.encoder != nullptr ? bin.encoder->memory_bytes() : bin.runs.bytes;
  memory_.Add(bytes - std::exchange(bin.charged_bytes, bytes));
}

void Sorter::Empty(Bin& bin) {
  if (const auto encoder = std::move(bin.encoder); encoder != nullptr && encoder->rows() > 0) {
    bin.partition->Write(encoder->Finish());
  }
  if (bin.runs.rows > 0) bin.partition->Spill(std::exchange(bin.runs, {}));
  Charge(bin);
}

// Runs go first, as an encoder that is emptied ends its row group early.
void Sorter::MakeRoom() {
  int64_t in_runs = 0;
  for (const auto& [key, bin] : bins_) in_runs += bin.runs.bytes;
  if (in_runs >= limits_.buffer_bytes / 4) {
    for (auto& [key, bin] : bins_) {
      if (bin.encoder == nullptr) Empty(bin);
    }
  }
  const auto encoded = [](const auto& entry) {
    return entry.second.encoder != nullptr ? entry.second.charged_bytes : 0;
  };
  while (memory_.bytes() > limits_.buffer_bytes / 4 * 3) {
    Empty(std::ranges::max_element(bins_, {}, encoded)->second);
  }
}

void Sorter::Finish() {
  for (auto& [key, bin] : bins_) {
    if (bin.runs.rows > 0) bin.partition->Keep(std::exchange(bin.runs, {}));
    Empty(bin);
  }
}

}  // namespace freshet::work
