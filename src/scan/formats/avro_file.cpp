#include <utility>

#include "base/error.h"
#include "iceberg/avro/container.h"
#include "scan/formats/avro_columns.h"
#include "storage/input_file.h"

namespace freshet::scan::formats {
namespace {

namespace avro = iceberg::avro;

constexpr std::string_view kMagic = "Obj\x01";
constexpr int64_t kSyncMarkerBytes = 16;

// Reads a file from front to back. Unlike a manifest, a data file may not fit in memory.
class FileInput {
 public:
  FileInput(const std::string& path, MemoryAccount& memory)
      : file_(storage::InputFile::Open(path)), memory_(memory) {}

  bool AtEnd() const { return offset_ == file_->size(); }

  std::string Take(int64_t count) {
    Skip(count);
    memory_.Take(count);  // Only to refuse what could never fit.
    memory_.Give(count);
    std::string bytes = file_->ReadRange(offset_ - count, count);
    if (std::ssize(bytes) != count) Fail(ErrorKind::kCorrupt, "it ends too early");
    return bytes;
  }

  void Skip(int64_t count) {
    if (count < 0 || count > file_->size() - offset_)
      Fail(ErrorKind::kCorrupt, "it ends too early");
    offset_ += count;
  }

  int64_t Long() {
    constexpr size_t kLongestNumber = 10;
    std::string bytes = Take(1);
    while ((bytes.back() & 0x80) != 0 && bytes.size() < kLongestNumber) bytes += Take(1);
    return avro::Decoder(bytes).RawLong();
  }

 private:
  std::unique_ptr<storage::InputFile> file_;
  int64_t offset_ = 0;
  MemoryAccount& memory_;
};

avro::Header ReadHeader(FileInput& input) {
  if (input.Take(kMagic.size()) != kMagic) Fail(ErrorKind::kCorrupt, "it is not an Avro file");
  avro::Header header;
  while (int64_t count = input.Long()) {
    if (count < 0) input.Long();  // The size of the items in bytes.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string key = input.Take(input.Long());
      header[key] = input.Take(input.Long());
    }
  }
  return header;
}

class AvroCursor : public engine::RowCursor {
 public:
  explicit AvroCursor(const FilePart& part)
      : part_(part),
        input_(part.file.path, part.memory),
        header_(ReadHeader(input_)),
        sync_marker_(input_.Take(kSyncMarkerBytes)),
        schema_(avro::ParseSchema(header_["avro.schema"], {})),
        record_(MatchAvroRecord(part, schema_)),
        position_(part.begin) {}
  AvroCursor(const AvroCursor&) = delete;
  AvroCursor& operator=(const AvroCursor&) = delete;
  ~AvroCursor() override { part_.memory.Give(charged_); }

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    size_t rows = 0;
    for (size_t bytes = 0; rows < capacity && bytes < kChunkBytes && position_ < part_.end;) {
      if (position_ >= block_end_) FindBlock();
      const size_t before = records_.remaining();
      if (records_.Resolve(schema_).kind == avro::Kind::kNull) {
        Fail(ErrorKind::kCorrupt, "one of its rows is null");
      }
      CopyAvroRecord(record_, records_, rows++, columns);
      bytes += before - records_.remaining();
      if (++position_ == block_end_ && records_.remaining() != 0) {
        Fail(ErrorKind::kCorrupt, "an Avro block is longer than its records");
      }
    }
    if (position_ == part_.file.record_count) CheckEnd();
    return rows;
  }

 private:
  // Passes a block, and gives its bytes if it holds the row at `wanted`.
  std::optional<std::string> NextBlock(int64_t wanted) {
    const int64_t count = input_.Long();
    const int64_t size = input_.Long();
    if (count < 0 || __builtin_add_overflow(block_end_, count, &block_end_)) {
      Fail(ErrorKind::kCorrupt, "an Avro block has an impossible number of records");
    }
    std::optional<std::string> packed;
    if (wanted < block_end_) {
      packed = input_.Take(size);
    } else {
      input_.Skip(size);
    }
    if (input_.Take(kSyncMarkerBytes) != sync_marker_) {
      Fail(ErrorKind::kCorrupt, "an Avro block does not end with the file's marker");
    }
    return packed;
  }

  // Moves `records_` to the row at `position_`.
  void FindBlock() {
    std::optional<std::string> packed;
    int64_t first = 0;
    while (!packed) {
      if (input_.AtEnd()) FailRowCount(block_end_, part_.file.record_count);
      first = block_end_;
      packed = NextBlock(position_);
    }
    block_ = avro::DecompressBlock(header_["avro.codec"], *packed);
    part_.memory.Give(std::exchange(charged_, 0));
    part_.memory.Take(block_.size());
    charged_ = block_.size();
    if (block_end_ - first > std::ssize(block_)) {
      Fail(ErrorKind::kCorrupt, "an Avro block is shorter than its records");
    }
    records_ = avro::Decoder(block_);
    for (; first < position_; ++first) records_.Skip(schema_);
  }

  // Only the blocks tell how many rows there are.
  void CheckEnd() {
    while (!input_.AtEnd()) NextBlock(INT64_MAX);
    if (block_end_ != part_.file.record_count) FailRowCount(block_end_, part_.file.record_count);
  }

  const FilePart& part_;
  FileInput input_;
  avro::Header header_;
  std::string sync_marker_;
  avro::Node schema_;
  AvroColumn record_;
  int64_t position_;
  int64_t block_end_ = 0;  // The position after the last block that was passed.
  std::string block_;
  size_t charged_ = 0;
  avro::Decoder records_;
};

}  // namespace

std::unique_ptr<engine::RowCursor> OpenAvro(const FilePart& part) {
  return std::make_unique<AvroCursor>(part);
}

}  // namespace freshet::scan::formats
