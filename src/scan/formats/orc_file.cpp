#include <algorithm>
#include <cstdlib>
#include <orc/OrcFile.hh>

#include "base/error.h"
#include "scan/formats/file_part.h"
#include "scan/formats/orc_columns.h"
#include "scan/formats/orc_input.h"

namespace freshet::scan::formats {
namespace {

// Rows may be huge, so batches start small and grow while they stay light.
constexpr size_t kFirstBatchRows = 8;

// Charges the library's buffers to an account. Each starts with its own size.
class AccountedPool : public orc::MemoryPool {
 public:
  explicit AccountedPool(MemoryAccount& account) : account_(account) {}

  char* malloc(uint64_t size) override {
    account_.Take(size);
    auto* start = static_cast<uint64_t*>(std::malloc(kPrefixWords * sizeof size + size));
    if (start == nullptr) {
      account_.Give(size);
      Fail(ErrorKind::kOutOfMemory, "the system refused a buffer");
    }
    *start = size;
    return reinterpret_cast<char*>(start + kPrefixWords);
  }

  void free(char* buffer) override {
    if (buffer == nullptr) return;
    uint64_t* start = reinterpret_cast<uint64_t*>(buffer) - kPrefixWords;
    account_.Give(*start);
    std::free(start);
  }

 private:
  static constexpr size_t kPrefixWords = 2;  // Keeps malloc's alignment.
  MemoryAccount& account_;
};

class OrcCursor : public engine::RowCursor {
 public:
  explicit OrcCursor(const FilePart& part) : pool_(part.memory), left_(part.end - part.begin) {
    orc::ReaderOptions options;
    options.setMemoryPool(pool_);
    file_ = orc::createReader(std::make_unique<OrcInput>(part.file.path), options);
    if (const auto rows = static_cast<int64_t>(file_->getNumberOfRows());
        rows != part.file.record_count) {
      FailRowCount(rows, part.file.record_count);
    }
    if (left_ == 0) return;
    if (file_->getType().getKind() != orc::STRUCT) {
      Fail(ErrorKind::kCorrupt, "its rows are not structs");
    }
    columns_ = MatchOrcColumns(part, part.projection.fields, file_->getType());
    rows_ = file_->createRowReader(orc::RowReaderOptions().include(SelectColumns()));
    if (part.begin > 0) rows_->seekToRow(part.begin);
  }

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    if (left_ == 0) return 0;
    batch_rows_ = std::min(batch_rows_, capacity);
    if (batch_ == nullptr || batch_->capacity != batch_rows_) {
      batch_ = rows_->createRowBatch(batch_rows_);
    }
    if (!rows_->next(*batch_)) Fail(ErrorKind::kCorrupt, "its stripes end too early");
    const size_t rows = std::min<size_t>(batch_->numElements, left_);
    for (size_t i = 0; i < columns.size(); ++i) {
      CopyOrcMember(columns_[i], *batch_, {.count = rows}, columns[i]);
    }
    left_ -= rows;
    const size_t bytes_per_row = BytesWritten(columns) / rows + 1;
    if (bytes_per_row * batch_rows_ > kChunkBytes) {
      batch_rows_ = kChunkBytes / 2 / bytes_per_row + 1;
    } else if (bytes_per_row * batch_rows_ * 4 < kChunkBytes) {
      batch_rows_ *= 4;
    }
    return rows;
  }

 private:
  // A batch holds only the selected columns, so their places change.
  std::list<uint64_t> SelectColumns() {
    std::set<uint64_t> selected;
    for (const OrcColumn& column : columns_) {
      if (column.place) selected.insert(*column.place);
    }
    for (OrcColumn& column : columns_) {
      if (column.place)
        column.place = std::distance(selected.begin(), selected.find(*column.place));
    }
    return {selected.begin(), selected.end()};
  }

  AccountedPool pool_;
  size_t left_;
  std::unique_ptr<orc::Reader> file_;
  std::vector<OrcColumn> columns_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> batch_;
  size_t batch_rows_ = kFirstBatchRows;
};

}  // namespace

std::unique_ptr<engine::RowCursor> OpenOrc(const FilePart& part) {
  return std::make_unique<OrcCursor>(part);
}

}  // namespace freshet::scan::formats
