#include <gtest/gtest.h>

#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/show_tree.h"

namespace freshet::sql {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void ExpectTrees(Cases cases) {
  for (const auto& [text, tree] : cases) EXPECT_EQ(Show(ParseExpression(text)), tree) << text;
}

Literal LiteralOf(std::string_view text) { return std::get<Literal>(ParseExpression(text)->node); }

TEST(Expression, Precedence) {
  ExpectTrees({
      {"1 + a * 2 - 3", "(- (+ 1 (* a 2)) 3)"},
      {"a || b && !c = d", "(or a (and b (= (not c) d)))"},
      {"NOT a = b AND c", "(and (not (= a b)) c)"},
      {"a OR b OR c AND d AND e OR f", "(or a b (and c d e) f)"},
      {"a * b ^ c", "(* a (^ b c))"},
      {"a | b & c << 1 + 2", "(| a (& b (<< c (+ 1 2))))"},
      {"a DIV 2 MOD 3 % 4 / 5", "(/ (% (% (div a 2) 3) 4) 5)"},
      {"-a::int - -1", "(- (neg (INT a)) -1)"},
      {"a-1", "(- a 1)"},
      {"~+a", "(~ a)"},
      {"a = b IS NULL", "(null? (= a b))"},
      {"a BETWEEN 1 AND 2 AND b", "(and (between a 1 2) b)"},
  });
}

TEST(Expression, Predicates) {
  ExpectTrees({
      {"a <=> b", "(<=> a b)"},
      {"a IS DISTINCT FROM b", "(not (<=> a b))"},
      {"a IS NOT TRUE", "(not (true? a))"},
      {"a is false", "(false? a)"},
      {"a NOT IN (1, 2)", "(not (in a 1 2))"},
      {"a NOT BETWEEN 1 AND 2", "(not (between a 1 2))"},
      {"a NOT LIKE 'x' OR a RLIKE 'y'", "(or (not (like a 'x')) (regexp a 'y'))"},
      {"a IN (SELECT 1)", "(in a {select 1})"},
      {"a IN ((SELECT 1), 2)", "(in a {select 1} 2)"},
      {"(a, b) NOT IN (SELECT 1, 2)", "(not (in a b {select 1 2}))"},
      {"NOT EXISTS (SELECT 1)", "(not (exists {select 1}))"},
      {"((SELECT 1) + 2)", "(+ {select 1} 2)"},
      {"((SELECT 1) UNION (SELECT 2))", "{union {select 1} {select 2}}"},
  });
}

TEST(Expression, SpecialForms) {
  ExpectTrees({
      {"CASE a WHEN 1 THEN b ELSE c END", "(case a when 1 b else c)"},
      {"CASE WHEN a THEN end END", "(case when a end)"},
      {"CAST(a AS DECIMAL(12, 2))", "(DECIMAL(12,2) a)"},
      {"CONVERT(a, varchar(10))", "(VARCHAR a)"},
      {"CAST(a AS SIGNED INTEGER)", "(BIGINT a)"},
      {"j -> 'a' ->> 'b'", "(get_json_string (json_query j 'a') 'b')"},
      {"@V + @@SESSION.x + @@global.y + @@z", "(+ (+ (+ @v @@x) @@global.y) @@z)"},
      {"current_date", "(current_date)"},
      {"substring(s FROM 2 FOR 3)", "(substring s 2 3)"},
      {"position('a' IN s)", "(locate 'a' s)"},
      {"trim(LEADING 'x' FROM s)", "(ltrim_string s 'x')"},
      {"trim(BOTH FROM s)", "(trim s)"},
      {"LEFT(s, 1)", "(left s 1)"},
      {"mod(a, 2)", "(mod a 2)"},
  });
}

TEST(Expression, Intervals) {
  ExpectTrees({
      {"d + INTERVAL n + 1 DAY - INTERVAL 2 HOURS", "(hours_sub (days_add d (+ n 1)) 2)"},
      {"INTERVAL 1 MONTH + d", "(months_add d 1)"},
      {"date_sub(d, INTERVAL -1 YEAR)", "(years_sub d -1)"},
      {"date_add(d, 3)", "(date_add d 3)"},
      {"timestampdiff(WEEK, a, b)", "(timestampdiff 'week' a b)"},
      {"timestampadd(MINUTE, 5, d)", "(minutes_add d 5)"},
      {"time_slice(d, INTERVAL 5 SECOND, CEIL)", "(time_slice d 5 'second' 'ceil')"},
      {"EXTRACT(YEAR FROM d)", "(year d)"},
      {"a + interval * 2", "(+ a (* interval 2))"},
  });
}

TEST(Expression, AggregatesAndWindows) {
  ExpectTrees({
      {"COUNT(*) FILTER (WHERE a)", "(count * filter a)"},
      {"group_concat(DISTINCT a, b ORDER BY a DESC SEPARATOR ';')",
       "(group_concat distinct a b order a:desc:last separator ';')"},
      {"lag(a IGNORE NULLS, 2) OVER w", "(lag a 2 ignore-nulls [w])"},
      {"last_value(a) IGNORE NULLS OVER (w ORDER BY b NULLS LAST)",
       "(last_value a ignore-nulls [w order b:asc:last])"},
      {"sum(a) OVER (PARTITION BY b, c ROWS 2 PRECEDING)",
       "(sum a [by b c rows 2 preceding current])"},
      {"sum(a) OVER (RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
       "(sum a [range current last])"},
  });
}

TEST(Literal, TakesTheNarrowestType) {
  const Cases cases = {{"127", "TINYINT"},
                       {"-128", "TINYINT"},
                       {"128", "SMALLINT"},
                       {"32768", "INT"},
                       {"-9223372036854775808", "BIGINT"},
                       {"9223372036854775808", "LARGEINT"},
                       {"1.50", "DECIMAL(3,2)"},
                       {"-0.05", "DECIMAL(2,2)"},
                       {".5", "DECIMAL(1,1)"},
                       {"0.", "DECIMAL(1,0)"},
                       {"1e-3", "DOUBLE"},
                       {"0.123456789012345678901234567890123456789", "DOUBLE"},
                       {"TRUE", "BOOLEAN"},
                       {"DATE '2026-05-04'", "DATE"},
                       {"DATETIME '2026-05-04 01:02:03'", "DATETIME"}};
  for (const auto& [text, type] : cases) EXPECT_EQ(TypeName(LiteralOf(text).type), type) << text;
  EXPECT_EQ(LiteralOf("-0.05").value, Value(Int128{-5}));
  EXPECT_EQ(LiteralOf("DATE '1970-01-03'").value, Value(int64_t{2}));
  EXPECT_EQ(LiteralOf("x'00fF'").value, Value(std::string("\0\xff", 2)));
  EXPECT_EQ(LiteralOf("0x41").value, Value("A"));
}

TEST(Literal, StringsTakeEitherQuoteAndEscapes) {
  ExpectTrees({
      {R"("a""b'c")", R"('a"b'c')"},
      {R"('a\'\n\\\d')", "'a'\n\\d'"},
      {R"('\%\_')", R"('\%\_')"},
      {"'-- /* ;'", "'-- /* ;'"},
  });
}

TEST(Name, MostKeywordsNeedNoQuotes) {
  for (const char* name :
       {"date",      "year",   "hour",   "depth",     "link",   "package", "rows",     "status",
        "database",  "rollup", "key",    "value",     "values", "end",     "interval", "desc",
        "partition", "window", "offset", "timestamp", "7day",   "größe",   "t$files"}) {
    EXPECT_EQ(Show(ParseQuery(Format("SELECT {0}, t.{0} {0} FROM {0} ORDER BY {0} DESC", name))),
              Format("{{select {0} t.{0}={0} from {0} order {0}:desc:last}}", name));
  }
  ExpectTrees({{"t.from", "t.from"}, {"`a``b`.`select`", "a`b.select"}, {"t.1e5", "t.1e5"}});
}

TEST(Quote, ReadsBack) {
  const std::string text("a`\"'\\%\\\n\r\té\0z", 14);
  EXPECT_EQ(LiteralOf(QuoteString(text)).value, Value(text));
  EXPECT_EQ(Show(ParseExpression(QuoteName("a`.\\b"))), "a`.\\b");
}

}  // namespace
}  // namespace freshet::sql
