// Where a block starts is known only once the one before it is framed. So threads take turns to
// read and frame a block, which is quick, and then each parses and converts its own.

#include <deque>
#include <mutex>

#include "base/error.h"
#include "scan/text/blocks.h"
#include "scan/text/description.h"
#include "scan/text/row_writer.h"
#include "storage/input_file.h"

namespace freshet::scan::text {
namespace {

constexpr int64_t kUsualRecordBytes = 100;

// One file. If it is stored as plain UTF-8, each part is a block. Else it is one part.
class TextFile {
 public:
  TextFile(const TextInput& input, const std::string& path, formats::MemoryAccount& memory)
      : input_(input), path_(path), memory_(memory), stored_at_(OpenTextStream(path).stored_at) {
    starts_.push_back(Position::Start(input.format));
    // Any two blocks together have at least kBlockBytes, nearly. The last part takes what is left.
    if (stored_at_ >= 0) parts_ += 2 * (storage::InputFile::Open(path)->size() / kBlockBytes);
  }

  size_t parts() const { return parts_; }

  // Gives a reader that is on the part's first block, or null if there is none.
  std::unique_ptr<BlockReader> Open(size_t part) {
    const std::scoped_lock lock(mutex_);
    for (size_t block = std::min(part, starts_.size() - 1); !starts_[block].is_end; ++block) {
      const Position& start = starts_[block];
      auto reader = std::make_unique<BlockReader>(stored_at_ < 0
                                                      ? OpenTextStream(path_).bytes
                                                      : OpenBytes(path_, stored_at_ + start.offset),
                                                  start.Clone(), input_.max_record_bytes, memory_);
      reader->Next();
      if (block + 1 == starts_.size()) starts_.push_back(reader->position().Clone());
      if (block == part) return reader;
    }
    return nullptr;
  }

 private:
  const TextInput& input_;
  const std::string& path_;
  formats::MemoryAccount& memory_;
  int64_t stored_at_;
  size_t parts_ = 1;
  std::mutex mutex_;
  std::vector<Position> starts_;  // Of the blocks so far, and of the next.
};

struct Part {
  size_t file = 0;
  size_t index = 0;
};

class TextCursor : public engine::RowCursor {
 public:
  TextCursor(const TextScan& scan, TextFile& file, Part part)
      : scan_(scan), file_(file), part_(part), writer_(scan.input, scan.columns, part.file) {}

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    return NamingFile(scan_.input, part_.file, [&] { return ReadRows(columns, capacity); });
  }

 private:
  size_t ReadRows(std::span<engine::ColumnWriter> columns, size_t capacity) {
    if (blocks_ == nullptr) blocks_ = file_.Open(part_.index);
    while (blocks_ != nullptr) {
      if (const size_t rows = writer_.Write(blocks_->block(), next_, columns, capacity))
        return rows;
      if (part_.index + 1 < file_.parts() || !blocks_->Next()) break;
      next_ = 0;
    }
    return 0;
  }

  const TextScan& scan_;
  TextFile& file_;
  Part part_;
  RowWriter writer_;
  std::unique_ptr<BlockReader> blocks_;
  size_t next_ = 0;
};

class TextRows : public engine::RowSource {
 public:
  TextRows(TextScan scan, int64_t memory_bytes) : scan_(std::move(scan)), memory_(memory_bytes) {
    const TextInput& input = scan_.input;
    for (size_t file = 0; file < input.paths.size(); ++file) {
      NamingFile(input, file, [&] { files_.emplace_back(input, input.paths[file], memory_); });
      for (size_t i = 0; i < files_.back().parts(); ++i) parts_.push_back({file, i});
    }
    rows_ = TextBytes(input.paths) / kUsualRecordBytes + 1;
  }

  int64_t rows() const override { return rows_; }
  size_t parts() const override { return parts_.size(); }

  std::unique_ptr<engine::RowCursor> Open(size_t part) override {
    return std::make_unique<TextCursor>(scan_, files_[parts_[part].file], parts_[part]);
  }

 private:
  TextScan scan_;
  formats::MemoryAccount memory_;
  std::deque<TextFile> files_;
  std::vector<Part> parts_;
  int64_t rows_ = 0;  // An estimate.
};

}  // namespace

std::unique_ptr<engine::RowSource> OpenText(const std::string& description, int64_t memory_bytes) {
  return std::make_unique<TextRows>(ParseDescription(description), memory_bytes);
}

}  // namespace freshet::scan::text
