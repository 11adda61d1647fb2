#include <gtest/gtest.h>

#include <set>

#include "base/format.h"
#include "base/strings.h"
#include "plan/plan_fixture.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

std::string ShapeOf(const std::string& query) { return Shape(*BindText(query).root); }

std::string NamesOf(const std::string& query) {
  return freshet::Join(BindText(query).root->columns, ",", [](const Column& c) { return c.name; });
}

std::string Bound(const std::string& expr) {
  const NodePtr root = BindText("SELECT " + expr + " FROM t").root;
  return Describe(root->As<Project>()->items.front().expr, *root);
}

TEST(Binder, KeepsShapesPlain) {
  EXPECT_EQ(ShapeOf("SELECT k, sum(x) FROM t WHERE b GROUP BY k"),
            "Project(Aggregate(Filter(t[k,x,b])))");
  EXPECT_EQ(ShapeOf("SELECT 1"), "Project(Values())");
  EXPECT_EQ(ShapeOf("SELECT DISTINCT s FROM t"), "Project(Aggregate(t[s]))");
  EXPECT_EQ(ShapeOf("SELECT k FROM t ORDER BY k LIMIT 1"), "Sort(Project(t[k]))");
  EXPECT_EQ(ShapeOf("SELECT k FROM t ORDER BY x"), "Project(Sort(Project(t[k,x])))");
  EXPECT_EQ(ShapeOf("SELECT k FROM t GROUP BY k HAVING sum(x) > 1 QUALIFY rank() OVER () = 1"),
            "Project(Filter(Window(Filter(Aggregate(t[k,x])))))");
  EXPECT_EQ(ShapeOf("SELECT y FROM t RIGHT SEMI JOIN u ON t.k = u.k"),
            "Project(Join(u[k,y], t[k]))");
  EXPECT_EQ(ShapeOf("SELECT k FROM t UNION SELECT y FROM u"),
            "Project(Set(Project(t[k]), Project(u[y])))");
}

TEST(Binder, SharesEqualAggregates) {
  const NodePtr root = BindText("SELECT sum(x), SUM(t.X) + 1, sum(DISTINCT x) FROM t").root;
  EXPECT_EQ(root->inputs.front()->As<Aggregate>()->calls.size(), 2);
}

TEST(Binder, ScansOnlyWhatIsUsed) {
  EXPECT_EQ(ShapeOf("SELECT count(*) FROM t"), "Project(Aggregate(t[]))");
  EXPECT_EQ(ShapeOf("SELECT s FROM (SELECT *, rank() OVER (ORDER BY x) FROM t) q"),
            "Project(Project(t[s]))");
  EXPECT_EQ(ShapeOf("SELECT 1 FROM t WHERE EXISTS (SELECT t.s FROM u WHERE y = x)"),
            "Project(Filter(t[x]))");
  EXPECT_EQ(ShapeOf("SELECT k FROM (SELECT k, x FROM t UNION ALL SELECT k, y FROM u) q"),
            "Project(Project(Set(Project(t[k]), Project(u[k]))))");
  EXPECT_EQ(ShapeOf("SELECT k FROM (SELECT k, x FROM t UNION SELECT k, y FROM u) q"),
            "Project(Project(Set(Project(t[k,x]), Project(u[k,y]))))");
}

TEST(Binder, GivesEachMentionOfACteItsOwnColumns) {
  const BoundQuery bound = BindText("WITH c AS (SELECT k FROM t) SELECT * FROM c a, c b");
  std::set<ColumnId> scanned;
  VisitNodes(*bound.root, [&](const Node& node) {
    if (node.As<Scan>()) scanned.insert(node.columns.front().id);
    for (const Column& column : node.columns) EXPECT_LT(column.id, bound.next_column_id);
  });
  EXPECT_EQ(scanned.size(), 2);
}

TEST(Binder, NamesResults) {
  EXPECT_EQ(NamesOf("SELECT K, t.x, x  + 1, 2 AS two FROM t"), "K,x,x  + 1,two");
  EXPECT_EQ(NamesOf("SELECT lake.db.t.k, db.t.x FROM t"), "k,x");
  EXPECT_EQ(NamesOf("SELECT * EXCLUDE (nested, Y) FROM u"), "k,unbounded");
}

TEST(Binder, ComparesABareColumnWhereThatIsTheSame) {
  EXPECT_EQ(Bound("d >= '2026-01-01'"), ">=(d, 2026-01-01:DATE)");
  EXPECT_EQ(Bound("20260301 = d"), "=(2026-03-01:DATE, d)");
  EXPECT_EQ(Bound("k = '01'"), "=(k, 1:INT)");
  EXPECT_EQ(Bound("x < '10'"), "<(x, 10:BIGINT)");
  EXPECT_EQ(Bound("m > 5"), ">(m, 5.00:DECIMAL(12,2))");
  EXPECT_EQ(Bound("k IN (1, '2', 3.0, 2 * 2)"), "in(k, 1:INT, 2:INT, 3:INT, 4:INT)");
  EXPECT_EQ(Bound("f = 0.5"), "=(f, 0.5:FLOAT)");
}

TEST(Binder, ConvertsTheColumnWhereItMust) {
  EXPECT_EQ(Bound("d < '2026-01-01 12:00:00'"), "<(cast(d), 2026-01-01 12:00:00:DATETIME)");
  EXPECT_EQ(Bound("k = 1.5"), "=(cast(k), 1.5:DECIMAL(11,1))");
  EXPECT_EQ(Bound("s = 1"), "=(cast(s), 1.000000000:DECIMAL(38,9))");
  EXPECT_EQ(Bound("f = 0.1"), "=(cast(f), 0.1:DOUBLE)");
  EXPECT_EQ(Bound("x = 1e18"), "=(cast(x), 1e+18:DOUBLE)");
}

TEST(Binder, ReportsTheFirstVolatileFunction) {
  EXPECT_EQ(BindText("SELECT k + 1, typeof(k) FROM t").volatile_function, "");
  EXPECT_EQ(BindText("SELECT now(), rand()").volatile_function, "now");
  EXPECT_EQ(BindText("SELECT 1 FROM t WHERE k IN (SELECT @@v)").volatile_function, "@@v");
  EXPECT_EQ(BindText("SELECT database()").volatile_function, "database");
}

TEST(Binder, ErrorsGiveThePlaceAndTheNearestName) {
  EXPECT_EQ(BindError("SELECT k,\n  unbonded FROM u"),
            "Line 2, column 3: Unknown column 'unbonded'. Did you mean 'unbounded'?");
  EXPECT_EQ(BindError("SELECT coalese(k) FROM t"),
            "Line 1, column 8: Unknown function 'coalese'. Did you mean 'coalesce'?");
  EXPECT_EQ(BindError("SELECT k AS total FROM t ORDER BY totl"),
            "Line 1, column 35: Unknown column 'totl'. Did you mean 'total'?");
  EXPECT_EQ(BindError("SELECT 1 FROM T"), "Line 1, column 15: No table 'T'");
  EXPECT_EQ(BindError("SELECT k, 1 + x FROM t GROUP BY k"),
            "Line 1, column 15: Column 'x' must be in GROUP BY or inside an aggregate function");
  EXPECT_EQ(BindError("SELECT * FROM u"),
            "Line 1, column 8: Cannot read column 'nested': it is a struct");
}

TEST(Binder, BoundsWhatCtesAndAliasesExpandTo) {
  std::string doubling = "WITH c0 AS (SELECT 1 AS v)";
  for (int i = 1; i <= 60; ++i) {
    doubling += Format(", c{0} AS (SELECT v FROM c{1} UNION ALL SELECT v FROM c{1})", i, i - 1);
  }
  EXPECT_TRUE(BindError(doubling + " SELECT v FROM c60").contains("too large"));

  std::string chain = "WITH c0 AS (SELECT 1 AS v)";
  for (int i = 1; i <= 2000; ++i) chain += Format(", c{} AS (SELECT v FROM c{})", i, i - 1);
  EXPECT_TRUE(BindError(chain + " SELECT v FROM c2000").contains("nested too deeply"));

  std::string sums = "SELECT 1 AS v";
  for (int i = 0; i < 30; ++i) sums = Format("SELECT sum(v) AS v FROM ({}) q", sums);
  EXPECT_TRUE(BindError(sums).contains("levels of grouping"));

  std::string between = "k";
  std::string aliases = "SELECT 1";
  for (int i = 0; i < 30; ++i) {
    between = Format("({} BETWEEN 0 AND 1)", between);
    aliases = Format("SELECT ({}) AS a HAVING a = a", aliases);
  }
  EXPECT_TRUE(BindError("SELECT " + between + " FROM t").contains("too large"));
  EXPECT_TRUE(BindError(aliases).contains("too large"));
}

}  // namespace
}  // namespace freshet::plan
