#include <gtest/gtest.h>

#include "sql/parser.h"
#include "sql/show_tree.h"

namespace freshet::sql {
namespace {

void ExpectTrees(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [text, tree] : cases) EXPECT_EQ(Show(ParseQuery(text)), tree) << text;
}

TEST(Query, Clauses) {
  ExpectTrees({
      {"SELECT DISTINCT a x, b AS \"y\", c 'z' FROM c.d.t u WHERE a GROUP BY a, 2 HAVING b",
       "{distinct a=x b=y c=z from c.d.t=u where a group a 2 having b}"},
      {"select *, d.t.* exclude (a, b) from dual", "{select * d.t*-a-b}"},
      {"SELECT a FROM t GROUP BY ALL LIMIT 2, 5", "{select a from t group-all limit 2+5}"},
      {"SELECT a FROM t LIMIT 5 OFFSET 2", "{select a from t limit 2+5}"},
      {"SELECT a FROM t WINDOW w AS (ORDER BY a) QUALIFY rank() OVER w = 1",
       "{select a from t qualify (= (rank [w]) 1) w=[order a:asc:first]}"},
      {"WITH a AS (SELECT 1), b(x) AS (VALUES (1), (2)) SELECT x FROM b",
       "{a={select 1} b: x={row 1 row 2} select x from b}"},
      {"SELECT 1 -- one\n + /* two */ 2 # three", "{select (+ 1 2)}"},
  });
}

TEST(Query, Joins) {
  ExpectTrees({
      {"SELECT * FROM a, b JOIN [broadcast] c ON x", "{select * from (cross a (inner b c on x))}"},
      {"SELECT * FROM a LEFT OUTER JOIN b USING (x, y) FULL JOIN c ON z",
       "{select * from (full (left a b using x y) c on z)}"},
      {"SELECT * FROM a LEFT SEMI JOIN (b RIGHT ANTI JOIN c ON y) ON x",
       "{select * from (left-semi a (right-anti b c on y) on x)}"},
      {"SELECT * FROM a JOIN b CROSS JOIN c ON x", "{select * from (inner (cross a b) c on x)}"},
      {"SELECT * FROM ((SELECT 1) a JOIN (VALUES (1, 2)) AS b(x, y))",
       "{select * from (cross {select 1}=a {row 1 2}=b: x y)}"},
      {"SELECT * FROM ((SELECT 1)) a", "{select * from {select 1}=a}"},
      {R"(SELECT * FROM iceberg_scan("path" = "/m") t)",
       "{select * from (iceberg_scan path='/m')=t}"},
      {"SELECT * FROM table_changes('t', NULL, to_snapshot = 2)",
       "{select * from (table_changes 't' NULL to_snapshot=2)}"},
      {"SELECT * FROM t VERSION AS OF -1 u", "{select * from t version -1=u}"},
      {"SELECT * FROM t$files FOR TIMESTAMP AS OF 'x' AS u", "{select * from t$files time 'x'=u}"},
  });
}

TEST(Query, SetOperations) {
  ExpectTrees({
      {"SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 MINUS SELECT 4",
       "{except {union {select 1} {intersect {select 2} {select 3}}} {select 4}}"},
      {"SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION DISTINCT SELECT 4 LIMIT 1",
       "{union {union-all {select 1} {select 2} {select 3}} {select 4} limit 0+1}"},
      {"(SELECT 1 UNION SELECT 2 LIMIT 1) UNION SELECT 3",
       "{union {union {select 1} {select 2} limit 0+1} {select 3}}"},
      {"SELECT 1 EXCEPT (SELECT 2 EXCEPT SELECT 3)",
       "{except {select 1} {except {select 2} {select 3}}}"},
      {"(SELECT a LIMIT 3) ORDER BY a", "{{select a limit 0+3} order a:asc:first}"},
  });
}

TEST(Query, ItemsKeepTheirTextAndPlace) {
  const QueryPtr query = ParseQuery("SELECT 'é',\n  Sum( a ) /* c */ , 'é' || b x");
  const std::vector<SelectItem>& items = std::get<Select>(query->body).items;
  EXPECT_EQ(items[1].text, "Sum( a )");
  EXPECT_EQ(items[2].text, "'é' || b");
  const Location b = std::get<Operation>(items[2].expr->node).operands[1]->location;
  EXPECT_EQ(b.line, 2);
  EXPECT_EQ(b.column, 29);
}

}  // namespace
}  // namespace freshet::sql
