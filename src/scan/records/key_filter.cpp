// A Bloom filter of keys that are hashes already. Each sets three bits of a single word.

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/value.h"
#include "engine/lookup_source.h"
#include "engine/opening_job.h"
#include "scan/records/readers.h"
#include "scan/records/words.h"

namespace freshet::scan::records {
namespace {

constexpr int64_t kKeysPerWord = 5;

class KeyFilter final : public engine::LookupSource {
 public:
  // With too little memory it lets more keys pass.
  KeyFilter(const Reading& reading, int64_t memory_bytes) {
    FileReader files(reading.paths);
    const std::vector<Block> blocks = files.Blocks({});
    count_ = std::min(CountRecords(blocks) / kKeysPerWord, memory_bytes / 8) + 1;
    words_.Reserve(count_);
    std::fill_n(words_.data(), count_, 0);
    for (const Block& block : blocks) {
      for (const int64_t key : files.Read(block, {}, 1)) WordOf(key) |= BitsOf(key);
    }
  }

  void Holds(std::span<const int64_t> keys, bool* found) const override {
    for (const int64_t key : keys) *found++ = (BitsOf(key) & ~WordOf(key)) == 0;
  }

  void ReadField(size_t /*field*/, std::span<const int64_t> /*keys*/,
                 int64_t* /*values*/) const override {
    Ensure(false, "a filter is asked only for keys");
  }

 private:
  // By the key's upper bits, so that those of one block lie close together.
  int64_t& WordOf(int64_t key) const {
    return words_.data()[Int128{static_cast<uint64_t>(key)} * count_ >> 64];
  }

  static int64_t BitsOf(int64_t key) {
    const auto bit = [=](int shift) { return int64_t{1} << (key >> shift & 63); };
    return bit(0) | bit(6) | bit(12);
  }

  MemoryAccount account_{engine::OpeningJob::Name()};
  Words words_{account_};
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<engine::RowSource> OpenKeyFilter(const Reading& reading, int64_t memory_bytes) {
  return std::make_unique<KeyFilter>(reading, memory_bytes);
}

}  // namespace freshet::scan::records
