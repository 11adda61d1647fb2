#include "iceberg/history.h"

#include <gtest/gtest.h>

#include "base/strings.h"
#include "iceberg/bytes.h"
#include "iceberg/foreign_table.h"

namespace freshet::iceberg {
namespace {

TableMetadata WithSnapshots(const std::vector<Snapshot>& snapshots) {
  TableMetadata table = NewTable("/t", {.fields = {{1, "x"}}}, {}, {}, 1);
  table.snapshots = snapshots;
  return table;
}

Snapshot OfPaimon(int64_t id) { return {.id = id, .sequence_number = id}; }

std::string Line(const TableMetadata& table, int64_t from, int64_t to) {
  const auto line = SnapshotsBetween(table, from, to);
  if (!line) return "none";
  return Join(*line, " ", [](const Snapshot* snapshot) { return std::to_string(snapshot->id); });
}

TEST(History, FollowsParentLinksOnly) {
  const TableMetadata table =
      WithSnapshots({{30, 20}, {20, 10}, {25, 20}, {50, 40}, {7, 8}, {8, 7}});
  EXPECT_FALSE(IsPaimon(table));
  EXPECT_EQ(Line(table, 10, 30), "20 30");
  EXPECT_EQ(Line(table, 30, 30), "");
  EXPECT_EQ(Line(table, 30, 20), "none");
  EXPECT_EQ(Line(table, 25, 30), "none");
  EXPECT_EQ(Line(table, 30, 50), "none");
  EXPECT_EQ(Line(table, 10, 7), "none");
}

TEST(History, CountsPaimonsSnapshots) {
  const TableMetadata table = WithSnapshots({OfPaimon(4), OfPaimon(5), OfPaimon(7)});
  EXPECT_TRUE(IsPaimon(table));
  EXPECT_EQ(Line(table, 3, 5), "4 5");
  EXPECT_EQ(Line(table, 2, 5), "none");
  EXPECT_EQ(Line(table, 4, 7), "none");
  EXPECT_EQ(ParentOf(table, table.snapshots[1]), &table.snapshots[0]);
  EXPECT_TRUE(IsPaimon(NewTable("/t", {.fields = {{0, "x"}}}, {}, {}, 0)));
}

TEST(History, TrustsOnlyPlausibleCompactions) {
  const auto trusts = [](const auto& change) {
    TableMetadata table = WithSnapshots(
        {{.id = 10, .summary = {{"total-delete-files", "1"}}}, {.id = 20, .parent_id = 10}});
    table.snapshots[1].summary = {{"operation", "replace"},
                                  {"total-records", "5"},
                                  {"added-records", "5"},
                                  {"deleted-records", "6"}};
    change(table.snapshots[0], table.snapshots[1]);
    return IsTrustedCompaction(table, table.snapshots[1]);
  };
  using S = Snapshot&;
  EXPECT_TRUE(trusts([](S, S) {}));
  EXPECT_FALSE(trusts([](S, S child) { child.summary["operation"] = "overwrite"; }));
  EXPECT_FALSE(trusts([](S, S child) { child.parent_id.reset(); }));
  EXPECT_FALSE(trusts([](S, S child) { child.parent_id = 15; }));
  EXPECT_FALSE(trusts([](S, S child) { child.sequence_number = child.id; }));
  EXPECT_FALSE(trusts([](S, S child) { child.summary.erase("total-records"); }));
  EXPECT_FALSE(trusts([](S, S child) { child.summary["added-records"] = "7"; }));
  EXPECT_FALSE(trusts([](S parent, S) { parent.summary["total-delete-files"] = "0"; }));
}

TEST(Paimon, WrongCountersAreNotDamage) {
  TestTable table;
  table.Commit({Data("a")});
  table.metadata.snapshots[0].summary["total-data-files"] = "9";
  EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "counts 9", [&] { table.State(); }));
  table.metadata.current_snapshot_id = table.metadata.snapshots[0].id = 1;
  EXPECT_EQ(PlanScan(table.metadata, table.State()).size(), 1);
}

TEST(Paimon, PrunesOnlyBySafeStatistics) {
  ForeignTable table;
  const ManifestSet state = table.Commit({WithX(Data("a"), 0, 0)});
  const auto reads = [&](FilterOp op, const std::vector<Value>& values = {}) {
    return !PlanScan(table.metadata, state, {.filter = Filter::Leaf(2, op, values)}).empty();
  };
  EXPECT_FALSE(reads(FilterOp::kIsNull));
  table.metadata.snapshots = {OfPaimon(1)};
  EXPECT_TRUE(reads(FilterOp::kIsNull));
  EXPECT_FALSE(reads(FilterOp::kEq, {int64_t{5}}));
  Schema earlier = table.metadata.CurrentSchema();
  earlier.id = 9;
  earlier.fields[1].required = true;
  table.metadata.schemas.push_back(earlier);
  EXPECT_TRUE(reads(FilterOp::kEq, {int64_t{5}}));
}

TEST(Paimon, AcceptsATupleThatTheSpecLacks) {
  ForeignTable table;
  table.metadata.specs[0].fields.clear();
  DataFile data = Data("a", 7);
  data.size_bytes = -1;
  const ManifestSet state = table.Commit({data, Vector("v", 1, "a", 7)});
  const std::vector<ScanTask> tasks =
      PlanScan(table.metadata, state, {.filter = Filter::Leaf(1, FilterOp::kEq, {int64_t{7}})});
  ASSERT_EQ(tasks.size(), 1);
  EXPECT_EQ(tasks[0].file->size_bytes, 0);
  EXPECT_EQ(tasks[0].deletes.size(), 1);
}

TEST(Partitions, AreReadAsMicroseconds) {
  const auto read = [](FieldKind kind, std::string_view unit, int64_t stored) {
    ForeignTable table;
    table.metadata.schemas[0].fields[0].type.kind = kind;
    table.partition_type = Format(R"({{"type":"long","logicalType":"timestamp-{}"}})", unit);
    return PlanScan(table.metadata, table.Commit({Data("a", stored)})).at(0).file->partition.at(0);
  };
  EXPECT_EQ(read(FieldKind::kTimestamp, "millis", 5), Value(5000L));
  EXPECT_EQ(read(FieldKind::kTimestamp, "micros", 5), Value(5L));
  EXPECT_EQ(read(FieldKind::kTimestampNs, "nanos", -5000), Value(-5L));
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "finer than a microsecond",
                    [&] { read(FieldKind::kTimestampNs, "nanos", 5001); }));
  EXPECT_EQ(DecodeBound({FieldKind::kTimestampTzNs}, ToLittleEndian(int64_t{-1})), Value(-1L));
}

}  // namespace
}  // namespace freshet::iceberg
