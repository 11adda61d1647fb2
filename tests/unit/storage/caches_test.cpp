#include "storage/cache/caches.h"

#include <gtest/gtest.h>

#include <atomic>
#include <random>

#include "base/ceiling.h"
#include "base/error.h"
#include "base/idle_memory.h"
#include "base/machine.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/memory_cache.h"
#include "storage/temporary_folder.h"
#include "storage/waiting.h"

namespace freshet::storage::cache {
namespace {

constexpr int64_t kMegabyte = 1 << 20;

class CachesTest : public testing::Test {
 protected:
  TemporaryFolder folder;
  Caches caches{{.memory = {.bytes = 64 * kMegabyte}, .disk = {.bytes = 3 * kMegabyte}},
                folder / "cache",
                1024 * kMegabyte};
  MemoryCache& memory = MemoryCache::Get();
  DiskCache& disk = DiskCache::Get();
};

TEST(UniqueName, IsOneWithAUuid) {
  EXPECT_TRUE(HasUniqueName("s3://b/t/00000-0-0b1c2d3e-aaaa-4bbb-8ccc-0123456789ab-1.parquet"));
  EXPECT_TRUE(HasUniqueName("s3://b/v/positions/0123456789abcdef0123456789abcdef.avro"));
  EXPECT_FALSE(HasUniqueName("s3://b/0b1c2d3e-aaaa-4bbb-8ccc-0123456789ab/v3.metadata.json"));
  EXPECT_FALSE(HasUniqueName("s3://b/t/0123456789abcdef0123456789abcdef.parquet"));
}

TEST_F(CachesTest, MemoryKeepsWhatWasUsedLast) {
  const std::string bytes(15 * kMegabyte, 'x');
  const auto file = [&](uint64_t id) { return Version{.id = id, .size = std::ssize(bytes)}; };
  for (const uint64_t id : {1, 2, 3, 4}) memory.Keep(file(id), bytes);
  EXPECT_TRUE(memory.Holds(file(1), 0));
  memory.Keep(file(5), bytes);
  EXPECT_FALSE(memory.Holds(file(2), 0));
  for (const uint64_t id : {1, 3, 4, 5}) EXPECT_TRUE(memory.Holds(file(id), 0));
}

TEST_F(CachesTest, MemoryGivesWayToWork) {
  const std::string bytes(15 * kMegabyte, 'x');
  const Version file{.id = 1, .size = std::ssize(bytes)};
  memory.Keep(file, bytes);
  DropIdleMemory();
  EXPECT_FALSE(memory.Holds(file, 0));

  memory.Keep(file, bytes);
  ReleaseFreeMemory();
  SetResidentCeiling(ResidentBytes() + kMegabyte);
  EXPECT_TRUE(HasRoomFor(10 * kMegabyte));
  SetResidentCeiling(0);
  EXPECT_FALSE(memory.Holds(file, 0));
}

TEST_F(CachesTest, DiskGivesOnlyRightBytesWhileFilesAreEvictedAndFetchesFail) {
  std::string content(kMegabyte + 1234, '\0');
  std::mt19937 filler(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (char& byte : content) byte = static_cast<char>(filler());
  const auto bytes_of = [&](const Version& file, ByteRange range) {
    return content.substr(file.id + range.begin, range.size());
  };
  std::atomic<int> hits = 0, failures = 0;
  InParallel(6, 6, [&](size_t seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 300; ++i) {
      const Version file{.id = 1 + random() % 6, .size = kMegabyte + 1000};
      const auto begin = static_cast<int64_t>(random() % file.size);
      const ByteRange range{begin, std::min<int64_t>(begin + 1 + random() % 200'000, file.size)};
      try {
        disk.Fill(file, range, [&](ByteRange part) {
          if (random() % 10 == 0) Fail(ErrorKind::kUnavailable, "S3 is down");
          return bytes_of(file, part);
        });
      } catch (const Error&) {
        ++failures;
      }
      std::string read(range.size(), '\0');
      read.resize(disk.Read(file, begin, read));
      ASSERT_TRUE(bytes_of(file, range).starts_with(read));
      hits += std::ssize(read) == range.size();
    }
  });
  EXPECT_GT(hits, 900);
  EXPECT_GT(failures, 0);
}

}  // namespace
}  // namespace freshet::storage::cache
