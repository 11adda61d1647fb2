#include <gtest/gtest.h>

#include "sql/parsing.h"
#include "sql/show_tree.h"

namespace freshet::sql {
namespace {

TEST(CreateTable, Columns) {
  const auto table = As<CreateTable>(R"(CREATE TABLE IF NOT EXISTS d.t (
      id BIGINT NOT NULL AUTO_INCREMENT COMMENT 'i', `index` varchar(20) DEFAULT 'it''s' NOT NULL,
      index CHAR(2) NULL, n DECIMAL(9, 2) SUM DEFAULT -1.5, at DATETIME DEFAULT CURRENT_TIMESTAMP(3),
      g INT AS n * 2 COMMENT 'g', a ARRAY<VARCHAR(3)> REPLACE_IF_NOT_NULL DEFAULT NULL,
      INDEX i (n) USING bitmap COMMENT 'x'))");
  EXPECT_TRUE(table.if_not_exists);
  const std::vector<ColumnDefinition>& c = table.columns;
  ASSERT_EQ(c.size(), 7);
  EXPECT_TRUE(c[0].auto_increment);
  EXPECT_EQ(c[0].comment, "i");
  EXPECT_EQ(c[1].type.name, "VARCHAR");
  EXPECT_EQ(c[1].type.length, 20);
  EXPECT_EQ(c[1].default_value.text, "'it''s'");
  EXPECT_EQ(c[1].nullable, false);
  EXPECT_EQ(c[2].nullable, true);
  EXPECT_EQ(c[3].type.type, Type::Decimal(9, 2));
  EXPECT_FALSE(c[3].type.length || c[3].nullable || c[6].type.length);
  EXPECT_EQ(c[3].aggregation, Aggregation::kSum);
  EXPECT_EQ(c[3].default_value.text, "-1.5");
  EXPECT_EQ(c[4].default_value.text, "CURRENT_TIMESTAMP(3)");
  EXPECT_EQ(c[5].generated.text, "n * 2");
  EXPECT_EQ(c[6].aggregation, Aggregation::kReplaceIfNotNull);
  EXPECT_EQ(table.indexes.at(0).kind + table.indexes.at(0).comment, "BITMAPx");
}

TEST(CreateTable, Clauses) {
  const TableClauses clauses = As<CreateTable>(R"(CREATE TABLE t (a INT) ENGINE=olap
      PRIMARY KEY (a, b) COMMENT "c" PARTITION BY day(ts), truncate(s, 4)
      DISTRIBUTED BY HASH (a) BUCKETS 2 ORDER BY (b DESC, a) PROPERTIES ("k" = "v"))")
                                   .clauses;
  EXPECT_EQ(clauses.engine + *clauses.comment + Pairs(clauses.properties), "OLAPck=v");
  EXPECT_EQ(clauses.key->model, KeyClause::Model::kPrimary);
  EXPECT_EQ(clauses.key->columns, (Strings{"a", "b"}));
  EXPECT_EQ(clauses.partition_by->items.at(1).text, "truncate(s, 4)");
  EXPECT_EQ(clauses.distribution->buckets, 2);
  EXPECT_TRUE(clauses.order_by.at(0).descending);
}

PartitionClause Partitions(const std::string& clause) {
  return *As<CreateTable>("CREATE TABLE t (a INT) PARTITION BY " + clause).clauses.partition_by;
}

TEST(CreateTable, Ranges) {
  const PartitionClause clause = Partitions(R"(RANGE (d) (PARTITION p VALUES LESS THAN ('1'),
      PARTITION q VALUES [('1'), (2)), START ('a') END ('b') EVERY (INTERVAL 2 MONTH),
      START (1) END (9) EVERY (4), PARTITION r VALUES LESS THAN MAXVALUE) DISTRIBUTED BY RANDOM)");
  EXPECT_EQ(clause.kind, PartitionClause::Kind::kRange);
  const auto range = [&](int i) { return std::get<RangePartition>(clause.partitions.at(i).form); };
  const auto series = [&](int i) { return std::get<RangeSeries>(clause.partitions.at(i).form); };
  EXPECT_FALSE(range(0).lower);
  EXPECT_EQ(range(1).lower, RangeBound{"1"});
  EXPECT_EQ(range(1).upper, RangeBound{"2"});
  EXPECT_EQ(series(2).start + series(2).end + series(2).unit, "abmonth");
  EXPECT_EQ(series(3).step, 4);
  EXPECT_EQ(range(4).upper, RangeBound{std::nullopt});
  EXPECT_TRUE(Partitions("RANGE (d) ()").partitions.empty());
}

TEST(CreateTable, Lists) {
  const PartitionClause clause = Partitions("LIST (a, b) (PARTITION p VALUES IN (('x', NULL)))");
  const auto& list = std::get<ListPartition>(clause.partitions.at(0).form);
  EXPECT_EQ(list.rows.at(0), (std::vector<PartitionValue>{"x", std::nullopt}));
  EXPECT_EQ(Partitions("(dt, city)").items.size(), 2);
}

TEST(CreateTable, AsAndLike) {
  const auto as = As<CreateTableAs>(
      "CREATE /*+ SET_VAR(a=1) */ TABLE t (x, y) PRIMARY KEY (x) PARTITION BY x AS (SELECT 1, 2)");
  EXPECT_EQ(as.column_names, (Strings{"x", "y"}));
  EXPECT_EQ(Pairs(as.settings), "a=1");
  EXPECT_EQ(As<CreateTableLike>("CREATE TABLE t LIKE d.u").source.parts, (Strings{"d", "u"}));
}

TEST(AlterTable, SeveralClauses) {
  const auto alter = As<AlterTable>(R"(ALTER TABLE t ADD COLUMN a INT AFTER z, ADD (b INT, c DATE),
      DROP d, MODIFY COLUMN e BIGINT KEY FIRST, MODIFY COLUMN f COMMENT 'x', RENAME COLUMN g TO h,
      ADD PARTITION COLUMN day(ts), comment, DROP PARTITION IF EXISTS p FORCE,
      ADD PARTITION IF NOT EXISTS q VALUES IN (1), SET ('k' = 'v'), COMMENT = 'y', AUTO_INCREMENT = 7)");
  ASSERT_EQ(alter.clauses.size(), 13);
  const auto at = [&](int i) { return alter.clauses[i].action; };
  EXPECT_EQ(std::get<AddColumn>(at(0)).position.after, "z");
  EXPECT_EQ(std::get<AddColumn>(at(2)).column.name, "c");
  EXPECT_EQ(std::get<DropColumn>(at(3)).name, "d");
  EXPECT_TRUE(std::get<ModifyColumn>(at(4)).position.first);
  EXPECT_EQ(std::get<CommentOnColumn>(at(5)).comment, "x");
  EXPECT_EQ(std::get<RenameColumn>(at(6)).new_name, "h");
  EXPECT_EQ(std::get<AddPartitionColumns>(at(7)).items.at(1).text, "comment");
  EXPECT_EQ(std::get<DropPartitions>(at(8)).names, Strings{"p"});
  EXPECT_TRUE(std::get<AddPartition>(at(9)).partition.if_not_exists);
  EXPECT_EQ(std::get<SetTableComment>(at(11)).comment, "y");
  EXPECT_EQ(std::get<SetAutoIncrement>(at(12)).next, 7);
}

TEST(AlterTable, StatementsOfTheirOwn) {
  EXPECT_EQ(As<RenameTable>("ALTER TABLE t RENAME TO u").new_name.parts, Strings{"u"});
  EXPECT_EQ(As<SwapTables>("ALTER TABLE t SWAP WITH u").other.parts, Strings{"u"});
  const auto execute = As<ExecuteProcedure>("ALTER TABLE t EXECUTE Go(1, N => -2) WHERE a = 1");
  EXPECT_EQ(execute.procedure + execute.arguments.at(1).name, "gon");
  EXPECT_EQ(Show(execute.arguments.at(1).value) + Show(execute.where), "-2(= a 1)");
}

TEST(Table, OtherStatements) {
  EXPECT_EQ(As<TruncateTable>("TRUNCATE t PARTITION (p, q)").partitions.names, (Strings{"p", "q"}));
  EXPECT_TRUE(As<DropTable>("DROP TABLE IF EXISTS t FORCE").force);
  EXPECT_EQ(As<ShowPartitions>("SHOW PARTITIONS FROM t ORDER BY a DESC LIMIT 2").limit, 2);
}

TEST(LogicalView, Statements) {
  const auto view =
      As<CreateLogicalView>("CREATE OR REPLACE VIEW v (a COMMENT 'x') COMMENT 'y' AS SELECT 1 ;");
  EXPECT_TRUE(view.or_replace);
  EXPECT_EQ(view.columns.at(0).comment + view.comment + view.query_text, "xySELECT 1");
  EXPECT_EQ(As<AlterLogicalView>("ALTER VIEW v AS (SELECT 2)").query_text, "(SELECT 2)");
  EXPECT_TRUE(As<DropLogicalView>("DROP VIEW IF EXISTS v").if_exists);
}

TEST(Table, Rejections) {
  ExpectRejected(
      ErrorKind::kSyntax,
      {
          {"CREATE TABLE t (a INT, PRIMARY KEY (a))", "after the list of columns"},
          {"CREATE TABLE t (a INT PRIMARY KEY)", "after the list of columns"},
          {"CREATE TABLE t (a INT DEFAULT 1 AUTO_INCREMENT)", "only one"},
          {"CREATE TABLE t (a, b)", "a type after"},
          {"CREATE TABLE t (a INT) UNIQUE KEY (a) PRIMARY KEY (a)", "given twice"},
          {"CREATE TABLE t (a INT) PARTITION BY RANGE (a) (PARTITION p VALUES IN (1))", "RANGE"},
          {"CREATE TABLE t PRIMARY KEY (a) LIKE u", "before LIKE"},
          {"CREATE OR REPLACE VIEW IF NOT EXISTS v AS SELECT 1", "not both"},
      });
  ExpectRejected(ErrorKind::kUnsupported,
                 {
                     {"CREATE TABLE t (a ARRAY<BITMAP>)", "BITMAP"},
                     {"CREATE TABLE t (a INT) ROLLUP (r (a))", "ROLLUP"},
                     {"CREATE TABLE t (a INT) AS SELECT 1", "CAST"},
                     {"CREATE OR REPLACE TABLE t (a INT)", "OR REPLACE TABLE"},
                     {"ALTER TABLE t DROP a, ADD ROLLUP r (a)", "ADD ROLLUP"},
                     {"ALTER TABLE t CREATE TAG x", "CREATE TAG"},
                     {"TRUNCATE TABLE t TEMPORARY PARTITION (p)", "temporary partitions"},
                     {"CREATE VIEW v AS SELECT /*+ SET_VAR(time_zone='+1') */ 1", "SET_VAR"},
                 });
}

TEST(Table, DamagedTextParsesOrSaysWhere) {
  ExpectDamageIsLocated(
      "CREATE TABLE t (a VARCHAR(3) NOT NULL DEFAULT (uuid()), b INT AS a + 1, INDEX i (a)) "
      "PARTITION BY RANGE (a) (PARTITION p VALUES [('a'), (MAXVALUE)), START (1) END (2) EVERY "
      "(1))");
}

}  // namespace
}  // namespace freshet::sql
