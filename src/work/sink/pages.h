#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// Only the pages that every engine reads quickly: version 1, plain or with a dictionary's codes.
namespace freshet::work {

enum class PageKind : uint8_t { kDictionary, kCoded, kPlain };

// The Parquet library's number for a codec that CheckCodec has returned.
int CodecNumber(const std::string& codec);

struct Page {
  std::string bytes;               // Its header and its compressed contents.
  int64_t uncompressed_bytes = 0;  // The header included.
};

// Compresses pages, for one thread at a time.
class PageMaker {
 public:
  explicit PageMaker(const std::string& codec);
  PageMaker(const PageMaker&) = delete;
  PageMaker& operator=(const PageMaker&) = delete;
  ~PageMaker();

  // `count` is of a dictionary's values, or else of levels.
  Page Make(PageKind kind, size_t count, std::string_view contents);

  // Whether the codec stores frequent bytes in fewer bits.
  bool shortens_bytes() const;

  size_t memory_bytes() const;

 private:
  class Compressor;
  std::unique_ptr<Compressor> compressor_;
  std::string compressed_;
};

}  // namespace freshet::work
