#include "table/exchange.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/format.h"
#include "scan/parquet_footer.h"
#include "table/numbering.h"
#include "table/regroup.h"
#include "table/slices.h"

namespace freshet::table {
namespace {

class ExchangeTest : public testing::Test {
 protected:
  // Has each number under `rows` once as `n`, dealt among the writers.
  Exchange Deal(int64_t rows, int writers, const std::string& terms, ExchangeLayout layout) {
    Exchange exchange(executor_, std::move(layout));
    std::vector<work::Piece> pieces;
    pieces.reserve(writers);
    for (int writer = 0; writer < writers; ++writer) {
      pieces.push_back({[&, writer] {
        return exchange.Write({.select = Format("SELECT n, {} FROM range({}, {}, {}) t(n)", terms,
                                                writer, rows, writers)});
      }});
    }
    exchange.Finish(executor_.Run(std::move(pieces)));
    return exchange;
  }

  // For each range, how many rows it has and the sum of their `n`.
  std::vector<Row> Totals(const Exchange& exchange, const std::string& key,
                          const std::vector<Slice>& ranges) {
    const auto add_up = [&](const Slice& range) {
      scan::Reader reader;
      return work::Unit{reader.Finish(
          Format("SELECT '{}'::BIGINT, count(*), coalesce(sum(n), 0)::BIGINT FROM ({})",
                 range.first, exchange.Read(reader, range, key)))};
    };
    std::vector<Row> totals = executor_.Run(PiecesOf(ranges, add_up)).rows;
    std::ranges::sort(totals);
    return totals;
  }

  // The same, for the key that each `n` is known to have, if any.
  static std::vector<Row> Expected(int64_t rows, const std::vector<Slice>& ranges,
                                   const std::function<std::optional<int64_t>(int64_t)>& key_of) {
    std::vector<Row> totals;
    for (const Slice& range : ranges) {
      int64_t count = 0, sum = 0;
      for (int64_t n = 0; n < rows; ++n) {
        const std::optional<int64_t> key = key_of(n);
        if (!key || *key < range.first || *key > range.last) continue;
        ++count;
        sum += n;
      }
      totals.push_back({range.first, count, sum});
    }
    return totals;
  }

  static int64_t MostFiles(const Exchange& exchange, const std::string& key,
                           const std::vector<Slice>& ranges) {
    int64_t most = 0;
    for (const Slice& range : ranges) {
      scan::Reader reader;
      const std::string select = exchange.Read(reader, range, key);
      int64_t files = 0;
      for (size_t at = 0; (at = select.find(".parquet", at + 1)) != std::string::npos;) ++files;
      most = std::max(most, files);
    }
    return most;
  }

  // Takes the numbers under 4096 all over the range of `hi`.
  static constexpr const char* kScattered = "(n * 1237 % 4096 - 2048) * (1::BIGINT << 52) AS hi";
  static int64_t Scattered(int64_t n) { return (n * 1237 % 4096 - 2048) * (int64_t{1} << 52); }

  Budget budget_{int64_t{256} << 20, 1};
  work::Executor executor_{budget_, testing::TempDir(), {}};
};

TEST_F(ExchangeTest, SlicesHaveTheirRowsInFewFilesAfterSeveralRounds) {
  const std::vector<Slice> slices = Slice().Cut(11);
  const Exchange written = Deal(4096, 14, kScattered, {.order = {"hi"}});
  ASSERT_EQ(MostFiles(written, "hi", slices), 14);
  const Exchange rows =
      written.Regrouped("hi", slices, {.most_files = 3, .part_rows = 300}, executor_);
  EXPECT_LE(MostFiles(rows, "hi", slices), 3);
  EXPECT_EQ(Totals(rows, "hi", slices), Expected(4096, slices, Scattered));
}

TEST_F(ExchangeTest, WideRowsAreRegroupedWithoutASort) {
  const std::vector<Slice> slices = Slice().Cut(8);
  const Exchange rows =
      Deal(4096, 8, Format("{}, encode(repeat('x', 100)) AS u0", kScattered),
           {.wide = {{"n", kBigInt}, {"hi", kBigInt}, {"u0", kVarbinary}}, .buckets = 2})
          .Regrouped("hi", slices, {.most_files = 4, .part_rows = 100, .most_parts = 4}, executor_);
  EXPECT_LE(MostFiles(rows, "hi", slices), 4);
  EXPECT_EQ(Totals(rows, "hi", slices), Expected(4096, slices, Scattered));
}

TEST_F(ExchangeTest, UnsortedIdsWithNullsAndGapsReachTheirBatches) {
  const auto id_of = [](int64_t n) -> std::optional<int64_t> {
    if (n % 5 == 0) return std::nullopt;
    return (n % 7 << scan::kPositionBits) + n;
  };
  // The last has no rows.
  const std::vector<Slice> batches = Slice{0, (int64_t{8} << scan::kPositionBits) - 1}.Cut(8);
  const Exchange rows =
      Deal(1000, 6, "CASE WHEN n % 5 <> 0 THEN ((n % 7) << 40) + n END AS stored_id, 'x' AS more",
           {})
          .Regrouped("stored_id", batches, {.most_files = 3, .part_rows = 200}, executor_,
                     "n, stored_id");
  EXPECT_EQ(rows.Rows(), 800);
  EXPECT_LE(MostFiles(rows, "stored_id", batches), 3);
  EXPECT_EQ(Totals(rows, "stored_id", batches), Expected(1000, batches, id_of));
}

TEST_F(ExchangeTest, AFooterTellsWhichRowGroupsHaveARange) {
  const Exchange rows = Deal(50'000, 1, "n - 20000 AS hi", {.order = {"hi"}});
  const std::vector<scan::RowGroupSize> groups =
      scan::ReadRowGroupSizes(rows.AsInputs().at(0).file().path, 1);
  ASSERT_GT(groups.size(), 2);
  int64_t next = -20'000;
  for (const scan::RowGroupSize& group : groups) {
    EXPECT_EQ(group.least, next);
    next += group.rows;
    EXPECT_EQ(group.greatest, next - 1);
  }
}

TEST_F(ExchangeTest, RowsAreNumberedInOrderAcrossParts) {
  const int64_t third = executor_.rows_per_unit() / 2 + 1, ranked = third * 2;
  const Exchange rows = Deal(third * 3, 3, "n % 3 > 0 AS is_ranked", {});
  const auto count_right = [](scan::Reader& reader, const std::string& numbered) {
    return work::Unit{reader.Finish(Format(
        "SELECT count(*), count(*) FILTER (number = 100 + n - n // 3 - 1) FROM ({})", numbered))};
  };
  const std::vector<Row> parts =
      executor_
          .Run(NumberRows(rows, "CASE WHEN is_ranked THEN create_sort_key(n, 'ASC NULLS LAST') END",
                          ranked, 100, executor_, count_right))
          .rows;
  EXPECT_EQ(std::ssize(parts), 3);
  int64_t right = 0;
  for (const Row& part : parts) {
    EXPECT_LT(std::get<int64_t>(part[0]), ranked / 2);
    right += std::get<int64_t>(part[1]);
  }
  EXPECT_EQ(right, ranked);
}

}  // namespace
}  // namespace freshet::table
