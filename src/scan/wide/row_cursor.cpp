#include "scan/wide/row_cursor.h"

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "scan/arrow_file.h"
#include "scan/formats/file_part.h"
#include "scan/wide/leaf_cursor.h"
#include "scan/wide/page_pool.h"

namespace freshet::scan::wide {
namespace {

using engine::ColumnWriter;

constexpr int64_t kReadBufferBytes = 64 << 10;

// Puts rows together from their leaves' levels, one at a time, so that a chunk can end at any row.
class RowCursor : public engine::RowCursor {
 public:
  RowCursor(const Reading& reading, const Part& part)
      : reading_(reading), left_(part.end - part.begin) {
    const std::vector<StoredColumn> all = ParseParquetSchema(ReadParquetFooter(part.path).schema);
    for (const size_t place : reading.columns) columns_.push_back(all.at(place));
    parquet::ReaderProperties properties(&reading.pool);
    properties.enable_buffered_stream();  // Else it reads each column of a row group whole.
    properties.set_buffer_size(kReadBufferBytes);
    file_ = parquet::ParquetFileReader::Open(OpenForArrow(part.path, reading.pool), properties);
    const PagePool::Sweeping sweeping(reading.pool);
    Seek(part.begin);
  }

  size_t Read(std::span<ColumnWriter> writers, size_t capacity) override {
    capacity = std::min({capacity, reading_.most_rows, static_cast<size_t>(left_)});
    const PagePool::Sweeping sweeping(reading_.pool);
    size_t row = 0;
    for (int64_t bytes = 0; row < capacity && bytes < int64_t{formats::kChunkBytes}; ++row) {
      while (left_in_group_ == 0) OpenGroup();
      row_bytes_ = 0;
      for (size_t i = 0; i < columns_.size(); ++i) {
        current_ = &columns_[i];
        ReadValue(columns_[i], writers[i], row);
      }
      bytes += row_bytes_;
      --left_in_group_;
      --left_;
    }
    return row;
  }

 private:
  int64_t RowsOfNextGroup() const {
    if (next_group_ >= file_->metadata()->num_row_groups()) {
      Fail(ErrorKind::kCorrupt, "its row groups end too early");
    }
    return file_->metadata()->RowGroup(next_group_)->num_rows();
  }

  void Seek(int64_t rows) {
    for (; rows >= RowsOfNextGroup(); ++next_group_) rows -= RowsOfNextGroup();
    OpenGroup();
    left_in_group_ -= rows;
    for (const StoredColumn& column : columns_) {
      for (int64_t row = 0; row < rows; ++row) SkipValue(column);
    }
  }

  void OpenGroup() {
    left_in_group_ = RowsOfNextGroup();
    leaves_.clear();
    group_ = file_->RowGroup(next_group_++);
    for (const StoredColumn& column : columns_) {
      leaves_.resize(std::max(leaves_.size(), column.end_leaf));
      for (size_t i = column.first_leaf; i < column.end_leaf; ++i) {
        leaves_[i] = std::make_unique<LeafCursor>(group_->Column(static_cast<int>(i)));
      }
    }
  }

  void SkipValue(const StoredColumn& column) {
    for (size_t i = column.first_leaf; i < column.end_leaf; ++i) {
      do {
        leaves_[i]->Skip();
      } while (leaves_[i]->Repetition() > column.repeated);
    }
  }

  void ReadValue(const StoredColumn& column, ColumnWriter& writer, size_t row) {
    const bool is_readable = column.kind != StoredKind::kNull && column.kind != StoredKind::kOther;
    if (!is_readable || column.first_leaf == column.end_leaf ||
        leaves_[column.first_leaf]->Definition() < column.defined) {
      Count(sizeof(Int128));
      writer.SetNull(row);
      SkipValue(column);
    } else if (column.kind == StoredKind::kStruct) {
      ReadMembers(column, writer, row);
    } else if (!column.children.empty()) {
      ReadItems(column, writer, row);
    } else {
      LeafCursor& leaf = *leaves_[column.first_leaf];
      Count(leaf.ValueBytes());
      leaf.Copy(column.kind, writer, row);
    }
  }

  void ReadMembers(const StoredColumn& column, ColumnWriter& writer, size_t row) {
    for (size_t i = 0; i < column.children.size(); ++i) {
      ReadValue(column.children[i], writer.Members()[i], row);
    }
  }

  void ReadItems(const StoredColumn& column, ColumnWriter& writer, size_t row) {
    LeafCursor& leaf = *leaves_[column.first_leaf];
    writer.StartItems(row);
    if (leaf.Definition() == column.defined) {
      SkipValue(column);
      return;
    }
    do {
      ReadMembers(column, writer, writer.AddItems(row, 1));
    } while (leaf.Repetition() > column.repeated);
  }

  void Count(size_t bytes) {
    row_bytes_ += static_cast<int64_t>(bytes);
    if (row_bytes_ <= reading_.largest_row_bytes) return;
    Fail(ErrorKind::kOutOfMemory,
         "the column {} brings a row to {}, and a whole row may take only {}", current_->name,
         FormatBytes(row_bytes_), FormatBytes(reading_.largest_row_bytes));
  }

  const Reading& reading_;
  std::vector<StoredColumn> columns_;
  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::shared_ptr<parquet::RowGroupReader> group_;
  std::vector<std::unique_ptr<LeafCursor>> leaves_;  // By their places in the file.
  int next_group_ = 0;
  int64_t left_, left_in_group_ = 0;

  const StoredColumn* current_ = nullptr;
  int64_t row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<engine::RowCursor> OpenRows(const Reading& reading, const Part& part) {
  return std::make_unique<RowCursor>(reading, part);
}

}  // namespace freshet::scan::wide
