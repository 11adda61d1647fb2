// Records from their writer through each of their readers. DuckDB's own operators say what
// is right.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/format.h"
#include "scan/records/sources.h"
#include "work/executor.h"

namespace freshet::work {
namespace {

using Strings = std::vector<std::string>;

class RecordsTest : public testing::Test {
 protected:
  Outcome RunOne(const Unit& unit) {
    return executor_.Run({Piece{[&] { return unit; }}});
  }

  std::string Pack(const std::string& select, size_t width, std::vector<int64_t> bounds,
                   bool adds_up = false) {
    const RecordOutput output{folder_.path(), width, std::move(bounds), adds_up};
    const WrittenFile file = RunOne({{.select = select}, output}).files.at(0);
    packed_rows_ = file.rows;
    return file.path;
  }

  // The number of rows, and a hash of them in any order.
  Row Digest(engine::Query query, const std::string& select) {
    query.select =
        Format("SELECT count(*), sum(hash(*COLUMNS(*)) >> 24)::BIGINT FROM ({})", select);
    return RunOne({std::move(query)}).rows.at(0);
  }

  ErrorKind FailureOf(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      return error.kind();
    }
    return ErrorKind::kInternal;
  }

  // Tallies of the rows of a FROM clause that has `i`. Neighbouring keys share `hi` or `lo`.
  static std::string Tallies(const std::string& key, const std::string& counters,
                             const std::string& from) {
    return Format(
        "SELECT (hash(({0}) // 2)::HUGEINT - (1::HUGEINT << 63))::BIGINT AS hi, "
        "(hash((({0}) + 1) // 2, 7) >> 1)::BIGINT AS lo, i AS id, {1} FROM {2}",
        key, counters, from);
  }

  static inline const std::vector<int64_t> kBounds = {INT64_MIN / 2, -5, INT64_MAX / 3};

  Budget budget_{int64_t{256} << 20, 1};
  Executor executor_{budget_, testing::TempDir(), {}};
  TempFolder folder_{executor_};
  int64_t packed_rows_ = 0;
};

TEST_F(RecordsTest, ValuesOfEverySizeComeBack) {
  std::string columns = "i - 70000 AS c";
  Strings names = {"c"};
  for (int bits = 0; bits <= 64; bits += 8) {
    names.push_back(Format("c{}", bits));
    columns += Format(", (hash(i) % (1::HUGEINT << {}) - (1::HUGEINT << 63))::BIGINT AS {}", bits,
                      names.back());
  }
  const std::string rows = Format("SELECT {} FROM range(70001) t(i)", columns);
  const Strings paths = {Pack(rows, names.size(), {-69000, -68999, -100, 5}),
                         Pack(rows + " WHERE i < 0", names.size(), {})};
  engine::Query query;
  const std::string read = scan::records::SelectRecords(query, paths, names);
  EXPECT_EQ(Digest(query, read), Digest({}, rows));
}

TEST_F(RecordsTest, TotalsAreThoseOfAnAggregateAndAJoin) {
  const std::string changes =
      Tallies("i % 70000", "(hash(i) % 3)::BIGINT - 1 AS a, nullif(i % 5, 4) // 3 * i AS b",
              "range(150000) t(i)");
  const std::string stored = Tallies("i", "i % 2 AS a, -i AS b", "range(30000, 90000) t(i)");
  const Strings changed = {Pack(changes + " WHERE i % 3 = 0", 5, kBounds, true),
                           Pack(changes + " WHERE i % 3 > 0", 5, kBounds, true)};
  const Strings kept = {Pack(stored, 5, kBounds)};
  for (const scan::records::KeyRange range : {scan::records::KeyRange{}, {-7, INT64_MAX / 9}}) {
    engine::Query query;
    const std::string totals =
        scan::records::SelectTotals(query, changed, kept, range, Strings{"a", "b"});
    EXPECT_EQ(
        Digest(query, totals),
        Digest({}, Format("SELECT d.id, coalesce(s.id, -1), hi, lo, "
                          "(d.a + coalesce(s.a, 0))::BIGINT, (d.b + coalesce(s.b, 0))::BIGINT "
                          "FROM (SELECT hi, lo, min(id) AS id, sum(a) AS a, "
                          "coalesce(sum(b), 0) AS b FROM ({}) GROUP BY ALL) d "
                          "LEFT JOIN ({}) s USING (hi, lo) "
                          "WHERE (d.a <> 0 OR d.b <> 0) AND hi BETWEEN '{}' AND '{}'",
                          changes, stored, range.first, range.last)));
  }
}

TEST_F(RecordsTest, ABucketLargerThanMemoryIsAddedUpInPasses) {
  const std::string changes = Tallies("i", "i + 1 AS a", "range(1500000) t(i)");
  engine::Query query;
  const std::string totals =
      scan::records::SelectTotals(query, Strings{Pack(changes, 4, {})}, {}, {}, Strings{"a"});
  EXPECT_EQ(Digest(query, totals),
            Digest({}, Format("SELECT id, -1::BIGINT, hi, lo, a FROM ({})", changes)));
}

TEST_F(RecordsTest, KeysThatRecurAreWrittenOnce) {
  Pack(Tallies("hash(i) % 100000", "1::BIGINT", "range(600000) t(i)"), 4, kBounds, true);
  EXPECT_GT(packed_rows_, 99000);
  EXPECT_LE(packed_rows_, 100000);
}

TEST_F(RecordsTest, OverflowIsAnError) {
  const std::string half = Tallies("0", "1::BIGINT << 62", "range(1) t(i)");
  EXPECT_EQ(FailureOf([&] { Pack(half + " UNION ALL " + half, 4, {}, true); }),
            ErrorKind::kOverflow);
  const Strings paths = {Pack(half, 4, {})};
  engine::Query query;
  const std::string totals = scan::records::SelectTotals(query, paths, paths, {}, Strings{"a"});
  EXPECT_EQ(FailureOf([&] { Digest(query, totals); }), ErrorKind::kOverflow);
}

TEST_F(RecordsTest, AFilterPassesEveryKeyAndFewOthers) {
  const Strings paths = {Pack(Tallies("i * 2", "0::BIGINT", "range(20000) t(i)"), 4, kBounds)};
  const auto count_passing = [&](const std::string& from) {
    engine::Query query;
    const std::string condition = scan::records::MayBeKey(query, paths, "hi");
    const std::string keys = Tallies("i * 2", "0", from);
    return std::get<int64_t>(Digest(query, Format("FROM ({}) WHERE {}", keys, condition))[0]);
  };
  EXPECT_EQ(count_passing("range(20000) t(i)"), 20000);
  EXPECT_LT(count_passing("range(20000, 40000) t(i)"), 400);
}

TEST_F(RecordsTest, RowsFindTheirRecordsByPosition) {
  const std::string rows =
      "SELECT (file << 40) + pos AS row_id FROM range(6) a(file), range(3000) b(pos)";
  const std::string records = Format(
      "SELECT row_id, 0::BIGINT, -row_id AS x, row_id % 7 AS y FROM ({}) "
      "WHERE hash(row_id) % 3 = 0 AND row_id >> 40 <> 3 AND row_id % (1::BIGINT << 40) > 9",
      rows);
  const Strings paths = {Pack(records, 4, {int64_t{2} << 40})};
  const scan::records::KeyRange range{(int64_t{1} << 40) + 500, (int64_t{4} << 40) + 2500};
  engine::Query query;
  const std::string joined =
      scan::records::JoinByRowId(query, rows, paths, range, 2, Strings{"x", "y"});
  EXPECT_EQ(Digest(query, joined),
            Digest({}, Format("SELECT row_id, x, y FROM ({}) WHERE row_id BETWEEN {} AND {}",
                              records, range.first, range.last)));
}

TEST_F(RecordsTest, AFileCutShortIsAnError) {
  const Strings paths = {Pack("SELECT (hash(i) >> 1)::BIGINT FROM range(1000) t(i)", 1, {})};
  std::filesystem::resize_file(paths[0], 4000);
  engine::Query query;
  const std::string read = scan::records::SelectRecords(query, paths, Strings{"a"});
  EXPECT_EQ(FailureOf([&] { Digest(query, read); }), ErrorKind::kIo);
}

TEST_F(RecordsTest, ZerosAnywhereInAFileAreAnError) {
  const std::string rows = "SELECT (hash(i) >> 1)::BIGINT FROM range(10) t(i)";
  const std::string zeros(24, '\0');
  for (size_t at = 0, size = std::filesystem::file_size(Pack(rows, 1, {})); at < size;
       at += zeros.size()) {
    const Strings paths = {Pack(rows, 1, {})};
    std::fstream(paths[0]).seekp(static_cast<int64_t>(std::min(at, size - zeros.size()))) << zeros;
    engine::Query query;
    const std::string read = scan::records::SelectRecords(query, paths, Strings{"a"});
    EXPECT_EQ(FailureOf([&] { Digest(query, read); }), ErrorKind::kIo) << at;
  }
}

}  // namespace
}  // namespace freshet::work
