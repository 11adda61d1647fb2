#include "scan/text/blocks.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace freshet::scan::text {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

class StringStream : public ByteStream {
 public:
  explicit StringStream(std::string_view text) : rest_(text) {}

  size_t Read(std::span<char> into) override {
    const size_t count = rest_.copy(into.data(), into.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

// The size of the second of two records, or else the error.
std::string ReadLargeRecord(size_t record_bytes, size_t memory_bytes,
                            int64_t max_record_bytes = 64 * kMebibyte) {
  const std::string text = "a\n" + std::string(record_bytes, 'x') + "\n";
  const TextFormat format = CsvFormat();
  formats::MemoryAccount memory(static_cast<int64_t>(memory_bytes));
  BlockReader reader(std::make_unique<StringStream>(text), Position::Start(format),
                     max_record_bytes, memory);
  size_t size = 0;
  try {
    while (reader.Next()) {
      for (const Span& span : reader.block().spans) size = span.size;
    }
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kOutOfMemory);
    return error.what();
  }
  return std::to_string(size);
}

TEST(BlockReader, ReadsAnyRecordOfUpToAQuarterOfItsMemory) {
  for (size_t size = 2 * kMebibyte + 1; size < 10 * kMebibyte; size += kMebibyte) {
    EXPECT_EQ(ReadLargeRecord(size, 4 * size), std::to_string(size));
  }
}

TEST(BlockReader, PassesOverARecordThatIsTooLargeInTwiceTheMemoryOfTheLargest) {
  EXPECT_EQ(ReadLargeRecord(20 * kMebibyte, 17 * kMebibyte, 8 * kMebibyte),
            std::to_string(2 * kShownBytes));
}

TEST(BlockReader, NamesTheLineOfARecordThatDoesNotFit) {
  EXPECT_EQ(ReadLargeRecord(2 * kMebibyte, 4 * kMebibyte),
            "at line 2, its buffers would take more than 4.0 MB");
}

}  // namespace
}  // namespace freshet::scan::text
