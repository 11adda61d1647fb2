#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "scan/formats/file_part.h"
#include "scan/text/byte_stream.h"
#include "scan/text/framer.h"
#include "scan/text/text_source.h"

namespace freshet::scan::text {

// A block has about this size, unless one record is larger.
inline constexpr size_t kBlockBytes = 512 << 10;

// A place between two records, from which a file can be read on.
struct Position {
  static Position Start(const TextFormat& format);  // The format must outlive it.
  Position Clone() const { return {framer->Clone(), offset, line, is_end}; }

  std::unique_ptr<Framer> framer;
  int64_t offset = 0;  // In the text.
  int64_t line = 1;
  bool is_end = false;
};

// Whole records that follow each other.
struct Block {
  std::string_view Text(const Span& span) const { return bytes.substr(span.begin, span.size); }

  std::string_view bytes;
  int64_t offset = 0;
  std::vector<Span> spans;
};

class BlockReader {
 public:
  // `stream` is at `position`. Buffers are charged to `memory`.
  BlockReader(std::unique_ptr<ByteStream> stream, Position position, int64_t max_record_bytes,
              formats::MemoryAccount& memory);
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  ~BlockReader();

  // Moves to the next block, which may have no records. False at the end. Errors have only the
  // line and the cause.
  bool Next();

  const Block& block() const { return block_; }
  const Position& position() const { return position_; }  // After the block.

 private:
  std::string_view Window() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void Charge(size_t total);
  void Fill(size_t size);
  void Advance(size_t bytes);
  void PassLargeRecord();

  std::unique_ptr<ByteStream> stream_;
  Position position_;
  size_t max_record_bytes_;
  formats::MemoryAccount& memory_;
  std::unique_ptr<char[]> buffer_;
  size_t charged_ = 0, capacity_ = 0, begin_ = 0, end_ = 0;
  bool is_drained_ = false;
  Block block_;
  std::string large_start_, large_flaw_;
};

// Runs `read`, and says in its errors which of the input's files they are about.
auto NamingFile(const TextInput& input, size_t file, const auto& read) {
  try {
    return read();
  } catch (const Error& error) {
    const bool is_memory = error.kind() == ErrorKind::kOutOfMemory;
    if (!is_memory && error.kind() != ErrorKind::kInvalid) throw;
    Fail(error.kind(), "{} {}: {}", is_memory ? "Out of memory in a record of" : "Cannot read",
         input.is_sampled ? "the file " + input.paths[file] : "the data", error.what());
  }
}

}  // namespace freshet::scan::text
