#include "scan/batch.h"

#include <gtest/gtest.h>

#include <random>

namespace freshet::scan {
namespace {

std::vector<Input> FilesOf(const std::vector<int64_t>& rows) {
  std::vector<iceberg::ScanTask> tasks;
  tasks.reserve(rows.size());
  for (const int64_t count : rows) {
    tasks.push_back(
        {std::make_shared<iceberg::DataFile>(iceberg::DataFile{.record_count = count})});
  }
  return AsInputs(std::move(tasks));
}

// The batches tile the ids from `begin` to `end`, and hold `rows` rows.
void ExpectTiling(const std::vector<Batch>& batches, const Batch& whole) {
  int64_t next = whole.begin, rows = 0;
  for (const Batch& batch : batches) {
    EXPECT_EQ(batch.begin, next);
    EXPECT_EQ(batch.inputs.data(), whole.inputs.data() + (batch.first_file() - whole.first_file()));
    next = batch.end;
    rows += batch.Rows();
  }
  EXPECT_EQ(next, whole.end);
  EXPECT_EQ(rows, whole.Rows());
}

TEST(BatchTest, BatchesAndTheirHalvesCoverEveryRowOnce) {
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 200; ++round) {
    std::vector<int64_t> rows(random() % 20);
    for (int64_t& count : rows)
      count = static_cast<int64_t>(random() % (random() % 2 ? 4 : 900'000));
    const std::vector<Input> files = FilesOf(rows);
    const std::vector<Batch> batches = MakeBatches(files, 300'000, 1 + round % 4);
    ExpectTiling(batches, Batch::All(files));
    for (const Batch& batch : batches) {
      EXPECT_LE(batch.Rows(), 300'000);
      if (batch.Rows() > 1) ExpectTiling(batch.Split(), batch);
    }
  }
}

TEST(BatchTest, OneLargeFileIsSharedOutButASmallOneIsNot) {
  EXPECT_EQ(MakeBatches(FilesOf({1'000'000}), 2'000'000, 2).size(), 2);
  EXPECT_EQ(MakeBatches(FilesOf({1'000}), 2'000'000, 2).size(), 1);
}

}  // namespace
}  // namespace freshet::scan
