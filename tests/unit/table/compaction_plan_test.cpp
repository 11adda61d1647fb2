#include "table/upkeep/compaction_plan.h"

#include <gtest/gtest.h>

#include "iceberg/snapshot_builder.h"
#include "work/scratch.h"

namespace freshet::table {
namespace {

// Plans read only manifests, so the data files need not exist.
class CompactionPlanTest : public testing::Test {
 protected:
  CompactionPlanTest() {
    const iceberg::Schema schema{
        .fields = {{.id = 1, .name = "part", .type = {iceberg::FieldKind::kLong}}}};
    iceberg::PartitionSpec spec;
    spec.Add(schema.fields[0], {});
    table_ = iceberg::NewTable(folder_.path(), schema, spec, {}, 1);
  }

  iceberg::DataFile File(int64_t rows, int64_t bytes, int64_t partition = 0) {
    return {.path = std::to_string(++files_),
            .partition = {partition},
            .record_count = rows,
            .size_bytes = bytes};
  }

  void Commit(const iceberg::SnapshotChange& change) {
    table_ = iceberg::BuildSnapshot(table_, change).table;
  }

  void Append(int files, int64_t rows, int64_t bytes, int64_t partition = 0) {
    iceberg::SnapshotChange change;
    for (int i = 0; i < files; ++i) change.added.push_back(File(rows, bytes, partition));
    Commit(change);
  }

  std::vector<PartitionCompaction> Plan(const CompactionPolicy& policy = {}) {
    return PlanCompaction(table_, policy, {}, {});
  }

  // Gives how many rows that rewrote.
  int64_t Merge(const PartitionCompaction& plan) {
    iceberg::SnapshotChange change{.operation = "replace", .added = {File(0, 0)}};
    for (const iceberg::ScanTask& task : plan.rewritten) {
      change.removed.push_back(*task.file);
      change.added[0].record_count += task.file->record_count;
      change.added[0].size_bytes += task.file->size_bytes;
    }
    Commit(change);
    return change.added[0].record_count;
  }

  work::Scratch folder_{testing::TempDir()};
  iceberg::TableMetadata table_;
  int files_ = 0;
};

TEST_F(CompactionPlanTest, RewritesEachRowALogarithmicNumberOfTimes) {
  constexpr int64_t kRounds = 120, kFiles = 10, kRows = 100;
  int64_t rewritten = 0;
  for (int round = 0; round < kRounds; ++round) {
    Append(kFiles, kRows, 2000);
    for (const PartitionCompaction& plan : Plan()) rewritten += Merge(plan);
    ASSERT_LE(table_.CurrentSnapshot()->Counter("total-data-files"), 20);
  }
  EXPECT_LE(rewritten, 7 * kRounds * kFiles * kRows);  // 3 to the 7th is more than all files.
}

TEST_F(CompactionPlanTest, JudgesByBytesAsWellAsRows) {
  Append(20, 3, 20 << 20, 0);
  Append(20, 1'000'000, 5000, 1);
  EXPECT_TRUE(Plan().empty());

  Append(20, 3, 10 << 20, 2);
  const std::vector<PartitionCompaction> plan = Plan();
  ASSERT_EQ(plan.size(), 1);
  EXPECT_EQ(plan[0].rewritten.size(), 4);  // As many as fit in a portion.
}

TEST_F(CompactionPlanTest, MergesFewerFilesWhereNoMoreAreComing) {
  Append(4, 100, 2000, 7);
  const int64_t then = table_.last_sequence_number;
  Append(4, 100, 2000, 8);
  EXPECT_TRUE(Plan().empty());
  const std::vector<PartitionCompaction> plan = Plan({.quiet_since = then});
  ASSERT_EQ(plan.size(), 1);
  EXPECT_EQ(plan[0].partition, Row{int64_t{7}});
  EXPECT_EQ(plan[0].rewritten.size(), 4);
}

TEST_F(CompactionPlanTest, SharesMultiplyACommitButNotWhatOneUnitCopies) {
  Append(100, 1000, 4 << 20);
  const std::vector<PartitionCompaction> alone = Plan(), shared = Plan({.shares = 3});
  ASSERT_EQ(alone.size(), 1);
  ASSERT_EQ(shared.size(), 1);
  EXPECT_EQ(alone[0].runs, std::vector<size_t>{12});
  EXPECT_EQ(shared[0].runs, std::vector<size_t>(3, 12));
  EXPECT_EQ(shared[0].rewritten.size(), 36);
}

}  // namespace
}  // namespace freshet::table
