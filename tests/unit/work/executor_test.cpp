#include "work/executor.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"

namespace freshet::work {
namespace {

class ExecutorTest : public testing::Test {
 protected:
  // Gathers the numbers in [begin, end) as one list, which DuckDB cannot spill.
  static Piece Gather(int64_t begin, int64_t end, bool can_split) {
    Piece piece{[=] {
      return Unit{{.select = Format("SELECT len(list(md5(i::VARCHAR))) FROM range({}, {}) t(i)",
                                    begin, end)}};
    }};
    if (!can_split) return piece;
    piece.split = [=] {
      return std::vector{Gather(begin, (begin + end) / 2, true),
                         Gather((begin + end) / 2, end, true)};
    };
    return piece;
  }

  Budget budget_{int64_t{256} << 20, 2};
  double done_ = 0;
  Executor executor_{
      budget_, testing::TempDir(), {.on_progress = [this](double done) { done_ = done; }}};
};

TEST_F(ExecutorTest, WorkThatReallyRunsOutOfMemoryIsSplitUntilItFits) {
  int64_t total = 0;
  for (const Row& row : executor_.Run({Gather(0, 4'000'000, true)}, 1).rows)
    total += std::get<int64_t>(row[0]);
  EXPECT_EQ(total, 4'000'000);
  EXPECT_GT(executor_.usage().units_split, 0);
  EXPECT_DOUBLE_EQ(done_, 1);
}

TEST_F(ExecutorTest, WorkThatCannotBeSplitFailsNamingTheLimit) {
  try {
    executor_.Run({Gather(0, 40'000'000, false)});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kOutOfMemory);
    EXPECT_TRUE(std::string(error.what()).contains("256.0 MB")) << error.what();
  }
}

TEST_F(ExecutorTest, AFailureEndsTheRoundWithItsOwnError) {
  const Piece failing{[] { return Unit{{.select = "SELECT error('the cause')"}}; }};
  try {
    executor_.Run({failing, Gather(0, 10, false), Gather(0, 10, false)});
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "the cause");
  }
}

}  // namespace
}  // namespace freshet::work
