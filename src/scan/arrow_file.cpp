#include "scan/arrow_file.h"

#include <arrow/buffer.h>
#include <arrow/result.h>

#include <algorithm>

#include "storage/input_file.h"

namespace freshet::scan {
namespace {

class ArrowFile : public arrow::io::RandomAccessFile {
 public:
  ArrowFile(const std::string& location, arrow::MemoryPool& pool)
      : file_(storage::InputFile::Open(location)), pool_(pool) {}

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    const auto count =
        static_cast<int64_t>(file_->Read(position_, std::span(static_cast<char*>(out), size)));
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    size = std::max<int64_t>(std::min(size, file_->size() - position_), 0);
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, &pool_));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(count, /*shrink_to_fit=*/false));
    return std::shared_ptr<arrow::Buffer>(std::move(buffer));
  }

  arrow::Status Seek(int64_t position) override {
    if (position < 0) return arrow::Status::Invalid("an offset is negative");
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return file_->size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  const std::unique_ptr<storage::InputFile> file_;
  arrow::MemoryPool& pool_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenForArrow(const std::string& location,
                                                          arrow::MemoryPool& pool) {
  return std::make_shared<ArrowFile>(location, pool);
}

}  // namespace freshet::scan
