#define XXH_INLINE_ALL
#include <gtest/gtest.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdio>
#include <random>

#include "base/format.h"
#include "engine/database.h"
#include "engine/functions/fingerprint_hash.h"

namespace freshet::engine {
namespace {

TEST(FingerprintHashTest, AllInstructionsGiveXxh3AtEveryLength) {
  std::mt19937_64 random(5);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::string bytes(2200, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (const FingerprintHash::Instructions instructions : FingerprintHash::Available()) {
    for (const uint64_t seed : {uint64_t{0}, uint64_t{random()}}) {
      const FingerprintHash hash(seed, instructions);
      for (size_t size = 0; size < bytes.size() - 7; ++size) {
        const std::string_view text(&bytes[size % 7], size);
        uint64_t high = 0, low = 0;
        hash.Hash({&text, 1}, &high, &low);
        const XXH128_hash_t expected = XXH3_128bits_withSeed(text.data(), size, seed);
        ASSERT_EQ(std::pair(high, low), std::pair(expected.high64, expected.low64)) << size;
      }
    }
  }
}

// The documented encoding, of whole numbers and text.
std::string Encoded(std::span<const Value> values) {
  std::string bytes;
  const auto put = [&](const auto& number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  for (const Value& value : values) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      bytes += '\1';
      put(*number);
    } else if (const auto* text = std::get_if<std::string>(&value)) {
      bytes += '\5';
      put(static_cast<uint32_t>(text->size()));
      bytes += *text;
    } else {
      bytes += '\0';
    }
  }
  return bytes;
}

TEST(FingerprintTest, DoesNotDependOnHowAColumnIsHeld) {
  Budget budget(int64_t{1} << 30, 1);
  const Lease lease = budget.Acquire({.bytes = 160 << 20});
  const std::string path = Format("{}freshet-fingerprint-{}", testing::TempDir(), getpid());
  Database database(lease, path + "-spill", {});
  // Parquet has the first columns as dictionaries. The last is now and then too long for a block.
  database.Copy(
      "SELECT CASE WHEN hash(i) % 3 > 0 THEN repeat('x', i % 41) END AS word, "
      "CASE WHEN hash(i + 1) % 2 > 0 THEN (i % 9 - 4)::INT END AS digit, "
      "repeat(md5(i::VARCHAR), CASE WHEN i % 97 = 0 THEN i % 53 ELSE i % 9 END) AS text, "
      "i * -987654321 AS number FROM range(6000) t(i)",
      path, "COMPRESSION snappy");
  const std::string values = "word, digit, 'always the same', NULL::INT, text, number, word";
  for (const char* condition : {"true", "number % 5 <> -1"}) {
    const std::vector<Row> rows = database.Collect(
        Format("SELECT f.hi, f.lo, {0} FROM (SELECT *, freshet_fingerprint(-3, {0}) AS f "
               "FROM read_parquet({1}) WHERE {2} AND hash(number, word) % 9 > 0)",
               values, Quote(path), condition));
    ASSERT_GT(rows.size(), 4000);
    for (const Row& row : rows) {
      const std::string bytes = Encoded(std::span(row).subspan(2));
      const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), -3);
      ASSERT_EQ(Row(row.begin(), row.begin() + 2),
                (Row{static_cast<int64_t>(hash.high64), static_cast<int64_t>(hash.low64)}));
    }
  }
  std::remove(path.c_str());
}

}  // namespace
}  // namespace freshet::engine
