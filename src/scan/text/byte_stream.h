#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace freshet::scan::text {

enum class Compression : uint8_t { kNone, kGzip, kBzip2, kLz4Frame, kZstd };

// By the first bytes of a file.
Compression DetectCompression(const std::string& path);

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Gives some bytes, and 0 only at the end. Throws kInvalid, with just the cause, for damage.
  virtual size_t Read(std::span<char> into) = 0;
};

// The bytes of a file from `offset` on, as they are stored.
std::unique_ptr<ByteStream> OpenBytes(const std::string& path, int64_t offset = 0);

// Archives that follow each other are read as one.
std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> input, Compression compression);

// A file's text as UTF-8, however it is compressed or encoded, without a byte-order mark.
struct TextStream {
  std::unique_ptr<ByteStream> bytes;
  // Where the text starts in the file, if it is stored as it is. Else -1.
  int64_t stored_at = -1;
};
TextStream OpenTextStream(const std::string& path);

}  // namespace freshet::scan::text
