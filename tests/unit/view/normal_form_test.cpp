#include "view/delta/normal_form.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "engine/database.h"
#include "plan/binder.h"
#include "plan/calls.h"
#include "plan/clock.h"
#include "plan/join_condition.h"
#include "plan/printer.h"
#include "plan/rewrite/ties.h"
#include "plan/walk.h"
#include "sql/parser.h"

namespace freshet::view {
namespace {

using namespace plan;

// Every name is a table (k, x, y), with NULLs, ties and duplicates. The one named "empty" is.
class Tables : public Resolver {
 public:
  explicit Tables(Type type) : type_(type) {}

  std::shared_ptr<const Source> Resolve(const std::vector<std::string>& name) override {
    auto source = std::make_shared<Source>();
    source->name = name.back();
    source->columns = {{"k", type_, 1}, {"x", type_, 2}, {"y", type_, 3}};
    return source;
  }

 private:
  Type type_;
};

std::string PrintScan(const Node& node, bool reversed) {
  const Scan& scan = *node.As<Scan>();
  std::mt19937 random(scan.source->name.front());
  const auto cell = [&] { return random() % 5 == 0 ? "NULL" : std::to_string(random() % 3); };
  std::vector<std::string> rows(40);
  for (std::string& row : rows)
    row = "(" + freshet::Join(std::vector{cell(), cell(), cell()}, ",") + ")";
  if (reversed) std::ranges::reverse(rows);
  std::string list = "1";
  for (size_t i = 0; i < node.columns.size(); ++i) {
    list += Format(", col{} AS {}", scan.source_columns[i], ColumnName(node.columns[i].id));
  }
  return Format("SELECT {} FROM (VALUES {}) WHERE {}", list, freshet::Join(rows, ","),
                scan.source->name != "empty");
}

Environment Now() {
  Environment environment;
  environment.now = *ParseDateTime("2026-02-01 10:30:00");
  return environment;
}

NodePtr BindQuery(const std::string& query, Type type = kInt) {
  Tables tables(type);
  BindContext context{.resolver = &tables, .environment = Now(), .keeps_volatile_calls = true};
  return Bind(*sql::ParseQuery(query), context).root;
}

NodePtr Rewrite(const NodePtr& root, NodePtr (*rewrite)(const NodePtr&, ColumnMaker&)) {
  ColumnMaker maker(FirstUnusedId(*root));
  return rewrite(root, maker);
}

// Leaves out Projects. A Filter or a join shows its number of conjuncts, and a TopK its count.
std::string Outline(const NodePtr& node) {
  static constexpr const char* kNames[] = {"",       "Values", "Filter", "",       "Aggregate", "",
                                           "Window", "Union",  "Sort",   "Unnest", "Top"};
  static constexpr const char* kJoins[] = {"Inner", "Left", "Right", "Full", "Semi", "Anti"};
  if (const auto* scan = node->As<Scan>()) return scan->source->name;
  if (node->As<Project>()) return Outline(node->inputs.front());
  std::string name = kNames[node->op.index()];
  if (const auto* join = node->As<plan::Join>()) {
    name = Format("{}{}", kJoins[static_cast<int>(join->kind)], Conjuncts(join->condition).size());
  }
  if (const auto* filter = node->As<Filter>())
    name += Format("{}", Conjuncts(filter->condition).size());
  if (const auto* top = node->As<TopK>()) name += Format("{}", top->count);
  return Format("{}({})", name, freshet::Join(node->inputs, ", ", Outline));
}

void ExpectNormal(const NodePtr& root) {
  std::set<const Node*> seen;
  VisitNodes(*root, [&](const Node& node) {
    EXPECT_TRUE(seen.insert(&node).second);
    EXPECT_EQ(IdsOf(node.columns).size(), node.columns.size());
    EXPECT_FALSE(node.As<Sort>());
    const bool may_read_clock = node.As<Filter>() || node.As<Project>();
    for (const ExprPtr& expr : ExprsOf(node)) {
      EXPECT_FALSE(HasSubquery(expr));
      EXPECT_TRUE(may_read_clock || !ReadsClock(expr));
    }
    if (const auto* set = node.As<SetOperation>()) {
      EXPECT_TRUE(set->kind == SetKind::kUnion && set->all);
    }
    if (const auto* aggregate = node.As<Aggregate>()) {
      for (const AggregateCall& call : aggregate->calls) {
        EXPECT_TRUE(!call.distinct || FunctionName(call.function) == "group_concat");
      }
    }
  });
}

class NormalForm : public testing::Test {
 protected:
  std::vector<std::string> Rows(const NodePtr& root, bool reversed = false) {
    const std::string sql = PrintQuery(*AtTime(root, Now()),
                                       [&](const Node& scan) { return PrintScan(scan, reversed); });
    std::vector<std::string> rows;
    const std::string columns = freshet::Join(
        root->columns, ", ", [](const Column& column) { return ColumnName(column.id); });
    for (const Row& row :
         database_.Collect(Format("SELECT row({})::VARCHAR FROM ({})", columns, sql))) {
      rows.push_back(std::get<std::string>(row.front()));
    }
    std::ranges::sort(rows);
    return rows;
  }

  // For a query with several right answers. The one given must not depend on the order of rows.
  void ExpectChoice(const std::string& query, const std::string& outline) {
    SCOPED_TRACE(query);
    const NodePtr root = BindQuery(query);
    const NodePtr normal = Rewrite(root, ToNormalForm);
    ExpectNormal(normal);
    EXPECT_EQ(Outline(normal), outline);
    EXPECT_EQ(Outline(Rewrite(BindQuery(query, kBigInt), ToNormalForm)), outline);
    EXPECT_TRUE(
        std::ranges::equal(normal->columns, root->columns, {}, &Column::type, &Column::type));
    EXPECT_EQ(Rows(normal, true), Rows(Rewrite(root, BreakTies)));
  }

  void Expect(const std::string& query, const std::string& outline) {
    ExpectChoice(query, outline);
    const NodePtr root = BindQuery(query);
    EXPECT_EQ(Rows(Rewrite(root, BreakTies)), Rows(root)) << query;
  }

  Budget budget_{int64_t{400} << 20, 1};
  Lease lease_ = budget_.Acquire({.bytes = 200 << 20});
  engine::Database database_{lease_, testing::TempDir() + "freshet-normal-form-test", {}};
};

TEST_F(NormalForm, CountsSetOperations) {
  const auto of = [](const char* op) {
    return Format("SELECT k, x FROM a {0} SELECT k, y FROM b WHERE x > 0 {0} SELECT x, 1 FROM c",
                  op);
  };
  const std::string counts = "Aggregate(Union(a, Filter1(b), c))";
  Expect(of("UNION"), counts);
  Expect(of("INTERSECT"), Format("Filter1({})", counts));
  Expect(of("EXCEPT"), Format("Filter1({})", counts));
  Expect(of("INTERSECT ALL"), Format("Unnest(Unnest(Filter1({})))", counts));
  Expect(of("EXCEPT ALL"), Format("Unnest(Unnest(Filter1({})))", counts));
  Expect("SELECT count(*) FROM (SELECT 1 FROM a, b EXCEPT ALL SELECT 1 FROM c) s",
         "Aggregate(Unnest(Unnest(Filter1(Aggregate(Union(Inner0(a, b), c))))))");
}

TEST_F(NormalForm, SplitsDistinctCalls) {
  Expect("SELECT k, count(DISTINCT x), avg(DISTINCT x) FROM a GROUP BY k",
         "Aggregate(Aggregate(a))");
  Expect("SELECT k, sum(DISTINCT x) FILTER (WHERE y > k) FROM a GROUP BY k",
         "Aggregate(Aggregate(a))");
  Expect("SELECT count(DISTINCT x, y) FROM a", "Aggregate(Aggregate(a))");
  Expect("SELECT max(DISTINCT x) FROM a", "Aggregate(a)");
  Expect(
      "SELECT k + 1, ndv(x), sum(DISTINCT y), count(*), sum(coalesce(x, 5)) FILTER (WHERE y = 1), "
      "group_concat(DISTINCT y ORDER BY y) FROM a GROUP BY 1",
      "Aggregate(Union(Aggregate(a), Aggregate(a), a))");
  Expect("SELECT count(DISTINCT x), count(*) FROM empty",
         "Aggregate(Union(Aggregate(empty), empty))");
}

TEST_F(NormalForm, FindsTopK) {
  const auto ranked = [](const char* ranking, const char* columns, const char* condition) {
    return Format(
        "SELECT {} FROM (SELECT *, {}() OVER (PARTITION BY k ORDER BY x DESC) r FROM a) s WHERE {}",
        columns, ranking, condition);
  };
  ExpectChoice(ranked("row_number", "*", "r = 1"), "Top1(a)");
  ExpectChoice(ranked("row_number", "y", "r < 4 AND k > 0 AND y > 0"), "Filter1(Top3(Filter1(a)))");
  Expect(ranked("row_number", "k, x", "r BETWEEN 1 AND 5"), "Top5(a)");
  Expect(ranked("row_number", "k, x", "r IN (2, 6)"), "Filter1(Window(Top6(a)))");
  Expect(ranked("rank", "*", "6 >= r"), "Window(Top6(a))");
  Expect(ranked("dense_rank", "*", "r = 2"), "Filter1(Window(Top2(a)))");
  Expect(ranked("rank", "*", "r < 1"), "Filter1(Top1(a))");
  Expect(ranked("rank", "*", "r > 1"), "Filter1(Window(a))");
  Expect(ranked("rank", "*", "r = 1 OR y = 1"), "Filter1(Window(a))");
}

TEST_F(NormalForm, OtherWindowCallsSeeAllRows) {
  const std::string latest = " FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY x) = 1";
  Expect("SELECT k, sum(y) OVER (PARTITION BY k)" + latest, "Filter1(Window(a))");
  Expect("SELECT k, sum(y) OVER (PARTITION BY x)" + latest, "Top1(Window(a))");
  Expect(
      "SELECT sum(y) OVER (PARTITION BY k, x), rank() OVER (PARTITION BY x, k ORDER BY y), "
      "count(*) OVER () FROM a",
      "Window(Window(a))");
}

TEST_F(NormalForm, TheKeysOfATopKIdentifyItsRows) {
  const NodePtr root =
      Rewrite(BindQuery("SELECT k, sum(x) FROM a GROUP BY k ORDER BY k LIMIT 2"), ToNormalForm);
  const Node& top = *root->inputs.front();
  ASSERT_TRUE(top.As<TopK>());
  EXPECT_EQ(ColumnsUsed(top.As<TopK>()->order.back().expr), std::set{top.columns.back().id});
}

TEST_F(NormalForm, NumbersLimitedRows) {
  Expect("SELECT k FROM a ORDER BY x", "a");
  Expect("SELECT k FROM a LIMIT 0", "Filter1(a)");
  Expect("SELECT count(*) FROM (SELECT k FROM a LIMIT 7) s", "Aggregate(Top7(a))");
  Expect("SELECT x FROM a ORDER BY x DESC LIMIT 9 OFFSET 5", "Filter1(Window(Top14(a)))");
  ExpectChoice("SELECT * FROM (SELECT * FROM a ORDER BY x LIMIT 12) s WHERE k = 1",
               "Filter1(Top12(a))");
}

TEST_F(NormalForm, BreaksTiesByValue) {
  for (const char* call : {"row_number()", "ntile(3)", "lag(y)", "sum(y)", "first_value(y)",
                           "last_value(y)", "nth_value(y, 2)", "last_value(y) IGNORE NULLS",
                           "array_agg(y)", "min_by(y, x)", "any_value(y)"}) {
    for (const char* frame : {"", "ROWS 1 PRECEDING", "RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING",
                              "RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"}) {
      ExpectChoice(Format("SELECT *, {} OVER (PARTITION BY k ORDER BY x {}) FROM a", call, frame),
                   "Window(a)");
    }
  }
  ExpectChoice("SELECT row_number() OVER (ORDER BY x), row_number() OVER (ORDER BY x DESC) FROM a",
               "Window(Window(a))");
  ExpectChoice(
      "SELECT k, min_by(y, x), max_by(y, x), any_value(y), group_concat(y), "
      "group_concat(DISTINCT y), array_agg(y ORDER BY x) FROM a GROUP BY k",
      "Aggregate(a)");
}

TEST_F(NormalForm, BreakingTiesKeepsPeersAndRowsTogether) {
  Expect(
      "SELECT *, rank() OVER w, sum(y) OVER w, last_value(x) OVER w, first_value(x) OVER w, "
      "max_by(x, x) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY x DESC)",
      "Window(a)");
  Expect(
      "SELECT x, last_value(x) OVER (ORDER BY x RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM a",
      "Window(a)");
  Expect("SELECT k, min_by(y, x) + min_by(-y, x) FROM a WHERE y >= 0 GROUP BY k",
         "Aggregate(Filter1(a))");
  Expect("SELECT k, min_by(nullif(x, 0), x), max_by(x, x) FILTER (WHERE y = 1) FROM a GROUP BY k",
         "Aggregate(a)");
}

TEST_F(NormalForm, SimplifiesOuterJoins) {
  const auto joined = [](const char* kind, const char* condition) {
    return Format("SELECT * FROM a {} JOIN b ON a.k = b.x + 1 AND b.y > 0 WHERE {}", kind,
                  condition);
  };
  Expect(joined("RIGHT", "b.k = 1"), "Left2(Filter1(b), a)");
  Expect(joined("LEFT", "b.k + a.x > 1"), "Inner2(a, Filter1(b))");
  Expect(joined("LEFT", "b.k IS NULL"), "Filter1(Left1(a, Filter1(b)))");
  Expect(joined("LEFT", "b.k = 1 OR coalesce(b.x, 0) = 0"), "Filter1(Left1(a, Filter1(b)))");
  Expect(joined("FULL", "a.x IS NOT NULL"), "Left1(Filter1(a), Filter1(b))");
  Expect(joined("FULL", "b.k IN (1, 2)"), "Left2(Filter1(b), a)");
  Expect(joined("FULL", "a.x IS NULL"), "Filter1(Full2(a, b))");
  Expect("SELECT * FROM a LEFT JOIN b ON a.k = b.k JOIN c ON b.x = c.x", "Inner1(Inner1(a, b), c)");
  Expect("SELECT * FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON b.x = c.x",
         "Left1(Left1(a, b), c)");
}

TEST_F(NormalForm, PushesConditionsDown) {
  Expect("SELECT a.x FROM a, b, c WHERE a.k = b.k AND b.x = c.x AND c.y = 1 AND a.y < b.y",
         "Inner1(Inner2(a, b), Filter1(c))");
  Expect(
      "SELECT a.x FROM a, b WHERE (a.k = b.k AND a.x = 1 AND b.y = 2) OR (a.k = b.k AND a.x = 2 "
      "AND b.y < 2)",
      "Inner2(Filter1(a), Filter1(b))");
  Expect("SELECT a.x FROM a, b WHERE (a.k = b.k AND a.x = 1) OR a.k = b.k", "Inner1(a, b)");
  Expect("SELECT a.x FROM a LEFT ANTI JOIN b ON a.k = b.k AND a.x = 1 AND b.y = 2",
         "Anti2(a, Filter1(b))");
  Expect("SELECT a.x FROM a LEFT SEMI JOIN b ON a.k = b.k AND a.x = 1 AND b.y = 2",
         "Semi1(Filter1(a), Filter1(b))");
  Expect("SELECT * FROM (SELECT k FROM a UNION SELECT x FROM b) s WHERE k > 0",
         "Aggregate(Union(Filter1(a), Filter1(b)))");
  Expect("SELECT k FROM a GROUP BY k HAVING k > 0 AND count(*) > 9",
         "Filter1(Aggregate(Filter1(a)))");
  Expect("SELECT count(*) FROM a HAVING 1 = 0", "Filter1(Aggregate(a))");
  Expect("SELECT k FROM a GROUP BY k HAVING count(*) > 9 AND k * 2 > 0", "Filter2(Aggregate(a))");
  Expect(
      "SELECT a.x FROM a, b WHERE a.k = b.k AND EXISTS (SELECT 1 FROM c WHERE c.k = a.x AND c.y > "
      "1)",
      "Semi1(Inner1(a, b), Filter1(c))");
}

TEST_F(NormalForm, NarrowsTheInputsOfJoinsButKeepsThemTogether) {
  const NodePtr root = Rewrite(BindQuery("SELECT s.v FROM (SELECT a.x AS v, b.y FROM a, b WHERE "
                                         "a.k = b.k AND a.y > 0) s, c WHERE s.y = c.y"),
                               ToNormalForm);
  const Node& lower = *root->inputs.front()->inputs.front();
  ASSERT_TRUE(lower.As<plan::Join>());
  EXPECT_EQ(freshet::Join(lower.columns, ",", [](const Column& column) { return column.name; }),
            "k,x,k,y");
}

TEST_F(NormalForm, OnlyFiltersAndProjectsReadTheClock) {
  Expect("SELECT a.x FROM a JOIN b ON a.k = b.k AND a.x < month(now()) AND a.y + b.y = day(now())",
         "Filter1(Inner1(Filter1(a), b))");
  Expect(
      "SELECT * FROM a LEFT JOIN b ON a.k = b.k AND a.x < month(now()) AND a.y + b.y = day(now())",
      "Left3(a, b)");
  Expect("SELECT x < month(now()), count(*) FILTER (WHERE y = day(now())) FROM a GROUP BY 1",
         "Aggregate(a)");
  Expect("SELECT k, rank() OVER (ORDER BY x * day(now())) FROM a", "Window(a)");
  Expect("SELECT * FROM (VALUES (now()), (NULL)) v", "Union(Values(), Values())");
}

TEST_F(NormalForm, AJoinKeepsAKeyThatReadsTheClock) {
  for (const std::string kind : {"Inner", "Left", "Full"}) {
    const std::string query = Format("SELECT * FROM a {} JOIN b ON a.k = b.k + day(now())", kind);
    Expect(query, kind + "1(a, b)");
    VisitNodes(*Rewrite(BindQuery(query), ToNormalForm), [&](const Node& node) {
      if (const auto* join = node.As<plan::Join>()) {
        EXPECT_TRUE(IsJoinKey(join->condition, node)) << query;
      }
    });
  }
}

TEST_F(NormalForm, RefusesAHugePlan) {
  std::string query = "SELECT k, x, y FROM a";
  for (int i = 0; i < 9; ++i) {
    query = Format("SELECT count(DISTINCT k) k, count(DISTINCT x) x, sum(k + x + y) y FROM ({}) s",
                   query);
  }
  try {
    Rewrite(BindQuery(query), ToNormalForm);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kUnsupported);
    EXPECT_STREQ(error.what(), "a query whose plan has more than 4000 operators");
  }
}

}  // namespace
}  // namespace freshet::view
