#include <duckdb.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "base/heap.h"
#include "engine/column_writer.h"
#include "engine/database.h"

namespace freshet::engine {
namespace {

// The numbers below 1,000, four to a chunk.
class SmallChunks : public RowSource {
 public:
  int64_t rows() const override { return 1000; }
  size_t parts() const override { return 1; }
  std::unique_ptr<RowCursor> Open(size_t /*part*/) override { return std::make_unique<Cursor>(); }

 private:
  struct Cursor : RowCursor {
    size_t Read(std::span<ColumnWriter> columns, size_t /*capacity*/) override {
      size_t row = 0;
      while (row < 4 && next < 1000) columns[0].SetInteger(row++, next++);
      return row;
    }
    int next = 0;
  };
};

class OverridesTest : public testing::Test {
 protected:
  Budget budget_{int64_t{400} << 20, 1};
  Lease lease_ = budget_.Acquire({.bytes = 160 << 20});
  Database database_{lease_, testing::TempDir() + "freshet-overrides-test", {}};
};

TEST_F(OverridesTest, OneChunkCannotTakeTheProcessPastItsLimit) {
  try {
    database_.Collect("SELECT max(length(repeat(i::VARCHAR, 250000))) FROM range(2048) t(i)");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kOutOfMemory);
  }
  EXPECT_LE(lease_.peak_resident_bytes(), budget_.limit_bytes());
}

TEST_F(OverridesTest, OnlyTheWrittenPartOfAVectorCountsAsUsed) {
  // Larger than any free space that earlier tests leave in malloc's arenas.
  constexpr int64_t kBytes = 256 << 20, kWritten = 32 << 20, kMargin = 4 << 20;
  const int64_t before = ReadHeapUsage().used_bytes;
  duckdb_logical_type type = duckdb_create_logical_type(DUCKDB_TYPE_TINYINT);
  duckdb_vector vector = duckdb_create_vector(type, kBytes);
  EXPECT_NEAR(ReadHeapUsage().used_bytes, before, kMargin);

  std::fill_n(static_cast<char*>(duckdb_vector_get_data(vector)), kWritten, 1);
  EXPECT_NEAR(ReadHeapUsage().used_bytes, before + kWritten, kMargin);

  const int64_t changes = LargeBlockChanges();
  duckdb_destroy_vector(&vector);
  duckdb_destroy_logical_type(&type);
  EXPECT_GT(LargeBlockChanges(), changes);
  EXPECT_NEAR(ReadHeapUsage().used_bytes, before, kMargin);
}

TEST_F(OverridesTest, AFilterStillGathersOtherChunks) {
  size_t chunks = 0;
  database_.Drain("FROM range(204800) t(i) WHERE i % 1000 = 0", false,
                  [&](auto /*columns*/, size_t /*rows*/) { ++chunks; });
  EXPECT_LT(chunks, 10);
}

TEST_F(OverridesTest, AFilterDoesNotGatherBlobs) {
  size_t chunks = 0;
  database_.Drain(
      "SELECT b FROM (SELECT encode(i::VARCHAR) AS b FROM range(204800) t(i) OFFSET 1) "
      "WHERE hash(b) % 1000 = 0",
      false, [&](auto /*columns*/, size_t /*rows*/) { ++chunks; });
  EXPECT_GT(chunks, 50);
}

TEST_F(OverridesTest, AFilterDoesNotGatherTheChunksOfASource) {
  database_.Prepare({.sources = {""}}, {[](const std::string&, int64_t,
                                           const std::string&) -> std::unique_ptr<RowSource> {
                      return std::make_unique<SmallChunks>();
                    }});
  size_t most = 0, total = 0;
  database_.Drain("FROM freshet_rows(0, NULL::STRUCT(i BIGINT)) WHERE i % 4 > 0", false,
                  [&](auto /*columns*/, size_t rows) {
                    most = std::max(most, rows);
                    total += rows;
                  });
  EXPECT_EQ(total, 750);
  EXPECT_EQ(most, 3);
}

TEST_F(OverridesTest, RowsOfAWindowMayShareOneState) {
  const std::vector<Row> rows = database_.Collect(
      "SELECT DISTINCT freshet_bitmap_count(freshet_bitmap_agg_over(i::UBIGINT) OVER ()) "
      "FROM range(5000) t(i)");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(std::get<int64_t>(rows[0][0]), 5000);
}

}  // namespace
}  // namespace freshet::engine
