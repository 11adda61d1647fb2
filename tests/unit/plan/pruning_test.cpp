#include "plan/pruning.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "base/strings.h"
#include "plan/plan_fixture.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

std::string Describe(const iceberg::Filter& filter, const Source& source) {
  static constexpr const char* kNames[] = {
      "true", "false", " and ", " or ", "=",    "!=",  "<",
      "<=",   ">",     ">=",    "in",   "null", "set", "starts"};
  const char* name = kNames[static_cast<int>(filter.op)];
  if (!filter.children.empty()) {
    return Format("({})", freshet::Join(filter.children, name, [&](const auto& child) {
                    return Describe(child, source);
                  }));
  }
  if (filter.field_id == 0) return name;
  const SourceColumn& column = source.columns.at(filter.field_id - 1);
  std::string text = column.name + " " + name;
  for (const Value& value : filter.values) text += " " + FormatValue(value, column.type);
  return text;
}

// The filter of each scan, in the order of the text.
std::string Filters(const std::string& query) {
  const NodePtr root = BindText(query).root;
  std::vector<std::string> filters;
  VisitNodes(*root, [&](const Node& node) {
    const auto* scan = node.As<Scan>();
    if (scan) filters.push_back(Describe(ScanFilter(*root, node), *scan->source));
  });
  return freshet::Join(filters, "; ");
}

std::string Where(const std::string& condition) {
  return Filters("SELECT 1 FROM t WHERE " + condition);
}

TEST(Pruning, TranslatesTests) {
  EXPECT_EQ(Where("1 < k AND s = 'a'"), "(k > 1 and s = a)");
  EXPECT_EQ(Where("k BETWEEN 1 AND 3 OR x IS NULL"), "((k >= 1 and k <= 3) or x null)");
  EXPECT_EQ(Where("k IN (1, NULL, 2)"), "k in 1 2");
  EXPECT_EQ(Where("k <=> 1 AND x <=> NULL"), "(k = 1 and x null)");
  EXPECT_EQ(Where("s LIKE 'ab_c%'"), "s starts ab");
  EXPECT_EQ(Where("b"), "b = 1");
  EXPECT_EQ(Where("k = NULL"), "false");
}

TEST(Pruning, NegatesInThreeValuedLogic) {
  EXPECT_EQ(Where("NOT (k < 1 OR x IS NULL)"), "(k >= 1 and x set)");
  EXPECT_EQ(Where("k NOT IN (1, 2)"), "(k != 1 and k != 2)");
  EXPECT_EQ(Where("k NOT IN (1, NULL)"), "false");
  EXPECT_EQ(Where("NOT (k <=> 1)"), "(k null or k != 1)");
  EXPECT_EQ(Where("NOT (k = 1 AND k + x = 2)"), "true");
  EXPECT_EQ(Where("s NOT LIKE 'a%'"), "true");
}

TEST(Pruning, KnowsNothingOfOtherTests) {
  EXPECT_EQ(Where("k = 1 OR k + x = 2"), "true");
  EXPECT_EQ(Where("k = 1 AND k + x = 2"), "k = 1");
  EXPECT_EQ(Where("s = 1"), "true");
  EXPECT_EQ(Where("CAST(x AS INT) IS NULL"), "true");
  EXPECT_EQ(Where("CAST(k AS VARCHAR) < '2'"), "true");
  EXPECT_EQ(Filters("SELECT 1 FROM u WHERE unbounded = 1"), "true");
}

TEST(Pruning, SeesThroughWideningCasts) {
  EXPECT_EQ(Where("k < 1.5"), "k <= 1");
  EXPECT_EQ(Where("k < -1.5"), "k < -1");
  EXPECT_EQ(Where("k >= 1.5e0"), "k > 1");
  EXPECT_EQ(Where("k = 1.5"), "false");
  EXPECT_EQ(Where("k < 10000000000"), "true");
  EXPECT_EQ(Where("m > 1.005"), "m >= 1.01");
  EXPECT_EQ(Where("d >= '2026-01-01 12:00:00'"), "d > 2026-01-01");
}

TEST(Pruning, TurnsTruncatedTimesIntoRanges) {
  EXPECT_EQ(Where("to_date(ts) = '2026-03-01'"),
            "(ts >= 2026-03-01 00:00:00 and ts < 2026-03-02 00:00:00)");
  EXPECT_EQ(Where("CAST(ts AS DATE) <= '2026-03-01'"), "ts < 2026-03-02 00:00:00");
  EXPECT_EQ(Where("date_trunc('hour', ts) >= '2026-03-01 01:30:00'"), "ts >= 2026-03-01 02:00:00");
  EXPECT_EQ(Where("date_trunc('hour', ts) = '2026-03-01 01:30:00'"), "false");
  EXPECT_EQ(Where("date_trunc('quarter', d) = '2026-10-01'"),
            "(d >= 2026-10-01 and d < 2027-01-01)");
  EXPECT_EQ(Where("date_trunc('week', d) > '2026-05-06'"), "d >= 2026-05-11");
  EXPECT_EQ(Where("ts >= now() - INTERVAL 1 DAY"), "ts >= 2026-05-03 10:30:00");
}

TEST(Pruning, UndoesShiftsAndDayDifferences) {
  EXPECT_EQ(Where("ts + INTERVAL 2 HOUR > now()"), "ts > 2026-05-04 08:30:00");
  EXPECT_EQ(Where("date_sub(d, 1) <= current_date"), "d <= 2026-05-05");
  EXPECT_EQ(Where("ts + INTERVAL 1 MONTH > now()"), "true");
  EXPECT_EQ(Where("ts + INTERVAL 1 DAY IS NULL"), "true");
  EXPECT_EQ(Where("datediff(now(), ts) < 3"), "ts >= 2026-05-02 00:00:00");
  EXPECT_EQ(Where("datediff(d, now()) < 3"), "d < 2026-05-07");
  EXPECT_EQ(Where("datediff(now(), ts) < 2000000000"), "true");
}

TEST(Pruning, PassesOnlyKeysThroughGroupsAndWindows) {
  EXPECT_EQ(Filters("SELECT k FROM t GROUP BY k HAVING k = 1 AND max(x) = 2"), "k = 1");
  EXPECT_EQ(Filters("SELECT * FROM (SELECT x AS k FROM t) q WHERE k = 1"), "x = 1");
  EXPECT_EQ(
      Filters("SELECT rank() OVER (PARTITION BY k ORDER BY x) FROM t QUALIFY k = 1 AND x = 2"),
      "k = 1");
  EXPECT_EQ(Filters("SELECT rank() OVER (PARTITION BY k), count(*) OVER () FROM t QUALIFY k = 1"),
            "true");
}

TEST(Pruning, StopsAtLimit) {
  EXPECT_EQ(Filters("SELECT * FROM (SELECT k FROM t WHERE x = 2 LIMIT 5) q WHERE k = 1"), "x = 2");
  EXPECT_EQ(Filters("SELECT * FROM (SELECT k FROM t ORDER BY x) q WHERE k = 1"), "k = 1");
}

TEST(Pruning, ReachesEachBranchAndSubquery) {
  EXPECT_EQ(Filters("SELECT * FROM (SELECT k FROM t UNION ALL SELECT y FROM u) q WHERE k = 1"),
            "k = 1; y = 1");
  EXPECT_EQ(Where("k = 1 AND NOT EXISTS (SELECT 1 FROM u WHERE y = 2 AND x = 3)"), "k = 1; y = 2");
}

TEST(Pruning, RespectsTheSidesOfJoins) {
  const auto join = [](const std::string& kind, const std::string& where) {
    return Filters(Format("SELECT 1 FROM t {} JOIN u ON x = 1 AND y = 2 WHERE {}", kind, where));
  };
  EXPECT_EQ(join("INNER", "true"), "x = 1; y = 2");
  EXPECT_EQ(join("LEFT", "true"), "true; y = 2");
  EXPECT_EQ(join("RIGHT", "true"), "x = 1; true");
  EXPECT_EQ(join("FULL", "true"), "true; true");
  EXPECT_EQ(join("LEFT SEMI", "true"), "x = 1; y = 2");
  EXPECT_EQ(join("LEFT ANTI", "t.k = 3"), "k = 3; y = 2");
  EXPECT_EQ(join("LEFT", "t.k IS NULL AND u.k IS NULL"), "k null; y = 2");
  EXPECT_EQ(join("FULL", "t.k = 3 AND (u.k = 4 OR u.k IS NULL)"), "k = 3; true");
}

TEST(Pruning, FollowsJoinKeys) {
  EXPECT_EQ(Filters("SELECT 1 FROM t LEFT JOIN u ON x = y WHERE x > 5"), "x > 5; y > 5");
  EXPECT_EQ(Filters("SELECT 1 FROM t FULL JOIN u ON x = y WHERE x IS NULL"), "true; true");
}

}  // namespace
}  // namespace freshet::plan
