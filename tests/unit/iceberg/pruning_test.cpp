#include "iceberg/pruning.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "base/calendar.h"
#include "iceberg/column_range.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

using namespace std::string_literals;
using enum FilterOp;

bool IsNan(const Value& value) {
  return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
}

// SQL's order, with NaN highest.
int Order(const Value& a, const Value& b) {
  if (IsNan(a) || IsNan(b)) return static_cast<int>(IsNan(a)) - static_cast<int>(IsNan(b));
  return a < b ? -1 : static_cast<int>(a > b);
}

bool Holds(const Filter& filter, const Value& value) {
  const auto holds = [&](const Filter& child) { return Holds(child, value); };
  if (filter.op == kAnd) return std::ranges::all_of(filter.children, holds);
  if (filter.op == kOr) return std::ranges::any_of(filter.children, holds);
  if (filter.op == kIsNull || IsNull(value)) return filter.op == kIsNull && IsNull(value);
  if (filter.op == kNotNull) return true;
  return std::ranges::any_of(filter.values, [&](const Value& operand) {
    if (filter.op == kStartsWith) {
      return std::get<std::string>(value).starts_with(std::get<std::string>(operand));
    }
    const int order = Order(value, operand);
    if (order < 0) return filter.op == kLt || filter.op == kLe || filter.op == kNotEq;
    if (order > 0) return filter.op == kGt || filter.op == kGe || filter.op == kNotEq;
    return filter.op == kEq || filter.op == kIn || filter.op == kLe || filter.op == kGe;
  });
}

Filter RandomFilter(std::mt19937& random, const Row& pool, int depth) {
  if (depth > 0 && random() % 3 == 0) {
    const auto combine = random() % 2 == 0 ? Filter::And : Filter::Or;
    return combine({RandomFilter(random, pool, depth - 1), RandomFilter(random, pool, depth - 1)});
  }
  const int ops = std::holds_alternative<std::string>(pool[0]) ? 10 : 9;
  const auto op = static_cast<FilterOp>(static_cast<int>(kEq) + random() % ops);
  Row values(op == kIn ? 3 : static_cast<int>(op != kIsNull && op != kNotNull));
  for (Value& value : values) value = pool[random() % pool.size()];
  return Filter::Leaf(1, op, values);
}

ColumnStats StatsOf(const FieldType& type, Row values) {
  ColumnStats stats{.field_id = 1, .value_count = std::ssize(values)};
  stats.null_count = std::erase_if(values, IsNull);
  stats.nan_count = std::erase_if(values, IsNan);
  if (!values.empty()) SetBounds(stats, type, std::ranges::min(values), std::ranges::max(values));
  return stats;
}

// Writes values from the pool into many files, then checks that no filter loses one.
void CheckPruning(const FieldType& type, const Row& pool, const char* transform_name) {
  SCOPED_TRACE(FieldTypeName(type) + " by " + transform_name);
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const storage::TemporaryFolder folder;
  const Schema schema{.fields = {{1, "c", type}}};
  const Transform transform = ParseTransform(transform_name);
  PartitionSpec spec;
  spec.Add(schema.fields[0], transform);
  TableMetadata table = NewTable(folder.path(), schema, spec, {}, 1);

  std::map<std::string, Row> contents;
  for (int commit = 0; commit < 6; ++commit) {
    std::map<std::string, Row> partitions;
    for (int n = 0; n <= commit; ++n) {
      const Value value = random() % 6 == 0 ? Value() : pool[random() % pool.size()];
      partitions[PartitionKey({Apply(transform, type, value)})].push_back(value);
    }
    SnapshotChange change;
    for (const auto& [key, values] : partitions) {
      DataFile& file = change.added.emplace_back();
      file.path = std::to_string(contents.size());
      file.partition = {Apply(transform, type, values[0])};
      file.record_count = std::ssize(values);
      if (random() % 2 == 0) file.columns.push_back(StatsOf(type, values));
      contents[file.path] = values;
    }
    table = BuildSnapshot(table, change).table;
  }

  const ManifestSet state = LoadManifests(table, table.CurrentSnapshot());
  size_t pruned = 0;
  for (int round = 0; round < 80; ++round) {
    const Filter filter = RandomFilter(random, pool, 2);
    std::set<std::string> planned;
    for (const ScanTask& task : PlanScan(table, state, {filter})) planned.insert(task.file->path);
    pruned += contents.size() - planned.size();
    for (const auto& [path, values] : contents) {
      const bool matches =
          std::ranges::any_of(values, [&](const Value& value) { return Holds(filter, value); });
      ASSERT_TRUE(!matches || planned.contains(path)) << "round " << round << ", file " << path;
    }
  }
  EXPECT_GT(pruned, 10);
}

TEST(Pruning, NeverDropsAMatchingRow) {
  const Row ints{int64_t{INT32_MIN}, -11L, -10L, -1L, 0L, 9L, 10L, int64_t{INT32_MAX}};
  const Row longs{INT64_MIN, int64_t{INT32_MIN}, -1L, 0L, 9L, 10L, INT64_MAX};
  const Row decimals{Int128{-129}, Int128{-1}, Int128{0}, Int128{9}, Int128{128}};
  const Row strings{""s, "a"s, "ab"s, "abc"s, "ac"s, "é"s, "aé日"s, std::string(20, 'z')};
  for (const char* transform : {"identity", "bucket[3]", "truncate[10]", "truncate[2]", "void"}) {
    CheckPruning({FieldKind::kInt}, ints, transform);
    CheckPruning({FieldKind::kLong}, longs, transform);
    CheckPruning({FieldKind::kDecimal, 9, 2}, decimals, transform);
    CheckPruning({FieldKind::kString}, strings, transform);
    CheckPruning({FieldKind::kBinary}, strings, transform);
  }
  const Row days{-366L, -365L, -1L, 0L, 30L, 31L, 364L, 365L, 2'932'896L};
  Row times{kMicrosPerHour - 1, kMicrosPerHour};
  for (const Value& day : days) {
    times.emplace_back(std::get<int64_t>(day) * kMicrosPerDay);
    times.emplace_back(std::get<int64_t>(day) * kMicrosPerDay - 1);
  }
  for (const char* transform : {"year", "month", "day"}) {
    CheckPruning({FieldKind::kDate}, days, transform);
    CheckPruning({FieldKind::kTimestamp}, times, transform);
  }
  CheckPruning({FieldKind::kTimestampTz}, times, "hour");
  for (const char* transform : {"identity", "void"}) {
    CheckPruning({FieldKind::kFloat}, {-1.5, -0.0, 0.0, 2.0, HUGE_VAL, std::nan("")}, transform);
  }
}

TableMetadata PartitionedBy(const FieldType& type, const char* transform) {
  const Schema schema{.fields = {{1, "c", type}}};
  PartitionSpec spec;
  spec.Add(schema.fields[0], ParseTransform(transform));
  return NewTable("/t", schema, spec, {}, 1);
}

TEST(Pruning, IsExactAtTheEdgesOfAnHour) {
  const TableMetadata table = PartitionedBy({FieldKind::kTimestamp}, "hour");
  const DataFile file = Data("a", 5);
  EXPECT_FALSE(MayMatch(table, file, Filter::Leaf(1, kLt, {5 * kMicrosPerHour})));
  EXPECT_TRUE(MayMatch(table, file, Filter::Leaf(1, kLe, {5 * kMicrosPerHour})));
  EXPECT_TRUE(MayMatch(table, file, Filter::Leaf(1, kGe, {6 * kMicrosPerHour - 1})));
  EXPECT_FALSE(MayMatch(table, file, Filter::Leaf(1, kGe, {6 * kMicrosPerHour})));
  EXPECT_FALSE(MayMatch(table, file, Filter::Leaf(1, kIsNull)));
  // Where early writers put the last hour of 1969.
  EXPECT_TRUE(MayMatch(table, Data("a", 0), Filter::Leaf(1, kEq, {-1L})));
}

TEST(Pruning, SkipsManifestsByTheirSummaries) {
  TestTable table;
  const ManifestFile manifest = table.Commit({Data("a", 5), Data("b", -3)}).manifests.at(0);
  for (const int64_t value : {-4, -3, 0, 5, 6}) {
    const bool is_within = value >= -3 && value <= 5;
    EXPECT_EQ(MayMatch(table.metadata, manifest, Filter::Leaf(1, kEq, {value})), is_within);
    EXPECT_EQ(MayHoldPartitionOf(table.metadata, manifest, Data("c", value)), is_within);
  }
  EXPECT_FALSE(MayMatch(table.metadata, manifest, Filter::Leaf(1, kIsNull)));
  EXPECT_TRUE(MayMatch(table.metadata, manifest, Filter::Leaf(2, kIsNull)));
}

TEST(Pruning, UsesBucketsForEqualityOnly) {
  const TableMetadata table = PartitionedBy({FieldKind::kInt}, "bucket[16]");
  EXPECT_TRUE(MayMatch(table, Data("a", 3), Filter::Leaf(1, kEq, {34L})));
  EXPECT_FALSE(MayMatch(table, Data("a", 4), Filter::Leaf(1, kEq, {34L})));
  EXPECT_TRUE(MayMatch(table, Data("a", 4), Filter::Leaf(1, kGe, {34L})));
}

TEST(Pruning, AllowsForNanUnlessItWasCounted) {
  const TableMetadata table = PartitionedBy({FieldKind::kDouble}, "void");
  DataFile file{.partition = {Value()}, .record_count = 2};
  file.columns.push_back(StatsOf({FieldKind::kDouble}, {1.0, 2.0}));
  EXPECT_FALSE(MayMatch(table, file, Filter::Leaf(1, kGt, {5.0})));
  file.columns[0].nan_count.reset();
  EXPECT_TRUE(MayMatch(table, file, Filter::Leaf(1, kGt, {5.0})));
  EXPECT_FALSE(MayMatch(table, file, Filter::Leaf(1, kEq, {5.0})));
}

TEST(ColumnRange, IsConstantOnlyWhenThatIsCertain) {
  const TestTable table;
  const auto constant = [&](const Row& values) {
    DataFile file{.partition = {7L}, .record_count = std::ssize(values)};
    file.columns.push_back(StatsOf({FieldKind::kLong}, values));
    file.columns[0].field_id = 2;
    EXPECT_EQ(RangeOf(table.metadata, file, *table.metadata.FindField(1)).Constant(), Value(7L));
    return RangeOf(table.metadata, file, *table.metadata.FindField(2)).Constant();
  };
  EXPECT_EQ(constant({3L, 3L}), Value(3L));
  EXPECT_EQ(constant({Value(), Value()}), Value());
  EXPECT_EQ(constant({3L, Value()}), std::nullopt);
  EXPECT_EQ(constant({3L, 4L}), std::nullopt);
}

}  // namespace
}  // namespace freshet::iceberg
