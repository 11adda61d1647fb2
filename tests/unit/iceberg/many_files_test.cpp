#include <gtest/gtest.h>
#include <malloc.h>

#include <set>

#include "base/ceiling.h"
#include "base/format.h"
#include "iceberg/column_range.h"
#include "iceberg/diff.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

constexpr int kPartitions = 10;

// With statistics for both columns, and a path of 120 characters.
DataFile Numbered(int number) {
  const int64_t partition = number % kPartitions;
  DataFile file = WithX(Data(Format("{:0120}", number), partition), number, number + 1);
  SetBounds(file.columns.emplace_back(1), {FieldKind::kLong}, partition, partition);
  file.split_offsets = {4, 50};
  return file;
}

std::vector<DataFile> Numbered(int begin, int end) {
  std::vector<DataFile> files;
  for (int number = begin; number < end; ++number) files.push_back(Numbered(number));
  return files;
}

int64_t AllocatedBytes() {
  const auto info = mallinfo2();
  return static_cast<int64_t>(info.uordblks + info.hblkhd);
}

// Three manifests, which several tests share.
constexpr int kFiles = 75'000;
const TestTable& LargeTable() {
  static TestTable table;
  for (int first = 0; table.metadata.snapshots.size() < 3; first += kFiles / 3) {
    table.Commit(Numbered(first, first + kFiles / 3));
  }
  return table;
}

TEST(ManyFiles, ABriefChangeTakesUnder400BytesAFile) {
  const TestTable& table = LargeTable();
  const ManifestSet state = table.State();
  const int64_t before = AllocatedBytes();
  const std::vector<FileChange> changes =
      DiffFiles(table.metadata, {}, state, {.keep_stats = {1}, .is_brief = true});
  EXPECT_LT(AllocatedBytes() - before, 400 * kFiles);
  ASSERT_EQ(changes.size(), kFiles);
  const DataFile& file = *changes.back().file;
  EXPECT_EQ(RangeOf(table.metadata, file, *table.metadata.FindField(1)).Constant(),
            Value(int64_t{std::stoi(file.path) % kPartitions}));
}

TEST(ManyFiles, PartsHaveEachFileOnce) {
  const TestTable& table = LargeTable();
  std::vector<int> times(kFiles);
  std::vector<size_t> sizes;
  const ScanOptions options{.keep_stats = {2}, .is_brief = true};
  PlanScanInParts(table.metadata, table.State(), options, [&](const std::vector<ScanTask>& tasks) {
    sizes.push_back(tasks.size());
    for (const ScanTask& task : tasks) ++times.at(std::stoi(task.file->path));
    EXPECT_NE(tasks.front().file->FindColumn(2), nullptr);
  });
  EXPECT_EQ(sizes, (std::vector<size_t>{50'000, 25'000}));
  EXPECT_EQ(std::ranges::count(times, 1), kFiles);
}

TEST(ManyFiles, AListThatCannotFitIsRefused) {
  const TestTable& table = LargeTable();
  const ManifestSet state = table.State();
  SetResidentCeiling(8 << 20);
  EXPECT_TRUE(Fails(ErrorKind::kOutOfMemory, "their list does not fit the memory limit",
                    [&] { PlanScan(table.metadata, state); }));
  SetResidentCeiling(0);
}

// One manifest is rewritten each time, so both sides have nearly the same 21,000 entries.
TEST(ManyFiles, RewrittenManifestsGiveOnlyWhatChanged) {
  TestTable table;
  std::vector<DataFile> files = Numbered(0, 21'000);
  files.push_back(Numbered(7));
  const ManifestSet before = table.Commit(files);
  DataFile deletes = Deletes("d", 3);
  deletes.referenced_data_file = Numbered(3).path;
  const ManifestSet after =
      table.Commit({Numbered(30'000), Numbered(7), deletes}, {Numbered(5), Numbered(7)});

  std::multiset<std::string> found;
  for (const FileChange& change : DiffFiles(table.metadata, before, after)) {
    const auto side = [](const auto& list) { return list ? std::ssize(*list) : -1; };
    found.insert(
        Format("{}: {} {}", std::stoi(change.file->path), side(change.before), side(change.after)));
  }
  EXPECT_EQ(found, (std::multiset<std::string>{"3: 0 1", "5: 0 -1", "7: 0 -1", "30000: -1 0"}));

  DataFile overwritten = Numbered(9);
  ++overwritten.record_count;
  const ManifestSet last = table.Commit({overwritten}, {Numbered(9)});
  EXPECT_TRUE(Fails(ErrorKind::kMissingFile, "was overwritten",
                    [&] { DiffFiles(table.metadata, after, last); }));
}

}  // namespace
}  // namespace freshet::iceberg
