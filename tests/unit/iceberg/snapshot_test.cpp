#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "iceberg/reachable.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

using namespace std::string_literals;

void Overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

TEST(Snapshot, FilesRoundTripWithEveryPartitionType) {
  using enum FieldKind;
  const std::vector<std::pair<FieldType, Value>> columns = {
      {{kBoolean}, true},
      {{kInt}, -7L},
      {{kLong}, INT64_MIN},
      {{kFloat}, 0.5},
      {{kDouble}, 0.1},
      {{kDecimal, 9, 2}, Int128{-999'999'999}},
      {{kDecimal, 38, 0}, Int128{-1}},
      {{kDate}, -1L},
      {{kTime}, 5L},
      {{kTimestampTz}, INT64_MAX},
      {{kString}, "é"s},
      {{kUuid}, "f79c3e09-677c-4bbd-a479-3f349cb785e7"s},
      {{.kind = kFixed, .length = 2}, "\0\xff"s},
      {{kBinary}, ""s}};
  Schema schema;
  PartitionSpec spec;
  DataFile file{.path = "a", .record_count = 3, .size_bytes = 9, .sequence_number = 1};
  file.split_offsets = {4, 8};
  file.sort_order_id = 0;
  std::vector<int> ids;
  Row partition;
  for (const auto& [type, value] : columns) {
    const int id = ids.emplace_back(static_cast<int>(ids.size()) + 1);
    spec.Add(schema.fields.emplace_back(id, Format("{} \"th", id), type), {});
    partition.push_back(value);
    SetBounds(file.columns.emplace_back(id, 3, 0, 0, 50), type, value, value);
  }
  file.partition = partition;
  const DataFile nulls{.path = "b", .partition = Row(columns.size()), .sequence_number = 1};
  const storage::TemporaryFolder folder;
  const TableMetadata table =
      BuildSnapshot(NewTable(folder.path(), schema, spec, {}, 0), {.added = {file, nulls}}).table;
  const ManifestSet state = LoadManifests(table, table.CurrentSnapshot());

  const std::vector<ScanTask> tasks = PlanScan(table, state, {.keep_stats = ids});
  ASSERT_EQ(tasks.size(), 2);
  EXPECT_EQ(*tasks[0].file, file);
  EXPECT_EQ(*tasks[1].file, nulls);
  const ScanOptions one{.filter = Filter::Leaf(1, FilterOp::kNotNull), .keep_stats = {2}};
  EXPECT_EQ(PlanScan(table, state, one).at(0).file->columns, std::vector{file.columns[1]});
}

TEST(Snapshot, CountsWhatChanged) {
  TestTable table;
  table.Commit({Data("a"), Data("b"), Deletes("d")});
  const BuiltSnapshot built = BuildSnapshot(table.metadata, {.operation = "overwrite",
                                                             .added = {Data("c")},
                                                             .removed = {Data("a"), Deletes("d")},
                                                             .summary = {{"mine", "1"}},
                                                             .properties = {{"p", "v"}},
                                                             .snapshot_id = 5});
  const Snapshot& snapshot = *built.table.FindSnapshot(5);
  EXPECT_EQ(snapshot.summary, (Properties{{"operation", "overwrite"},
                                          {"mine", "1"},
                                          {"added-data-files", "1"},
                                          {"added-records", "10"},
                                          {"added-files-size", "100"},
                                          {"deleted-data-files", "1"},
                                          {"deleted-records", "10"},
                                          {"removed-delete-files", "1"},
                                          {"removed-position-delete-files", "1"},
                                          {"removed-position-deletes", "10"},
                                          {"removed-files-size", "200"},
                                          {"total-data-files", "2"},
                                          {"total-delete-files", "0"},
                                          {"total-records", "20"},
                                          {"total-files-size", "200"},
                                          {"total-position-deletes", "0"},
                                          {"total-equality-deletes", "0"}}));
  EXPECT_EQ(snapshot.parent_id, table.metadata.current_snapshot_id);
  EXPECT_EQ(built.table.properties.at("p"), "v");

  std::unordered_set<std::string> expected(built.written.begin(), built.written.end());
  expected.insert({"b", "c"});
  EXPECT_EQ(ReachableFiles(built.table, {&snapshot, 1}), expected);
}

TEST(Snapshot, RewritesOnlyManifestsThatLoseFiles) {
  TestTable table;
  const ManifestFile first = table.Commit({Data("a")}).manifests.at(0);
  table.Commit({Data("b")});
  table.Commit({}, {Data("b")});
  EXPECT_EQ(table.Commit({}).manifests, std::vector{first});
}

TEST(Snapshot, RemovingADeadFileFailsAndLeavesNothing) {
  TestTable table;
  table.Commit({Data("a")});
  const auto files = storage::ListFiles(table.folder.path());
  EXPECT_TRUE(Fails(ErrorKind::kConflict, "gone",
                    [&] { table.Commit({Data("b")}, {Data("a"), Data("gone")}); }));
  EXPECT_EQ(storage::ListFiles(table.folder.path()), files);
}

TEST(Snapshot, MergingKeepsManifestsFewAndSequenceNumbersAsTheyWere) {
  TestTable table;
  for (int i = 1; i <= 70; ++i) {
    ASSERT_LE(table.Commit({Data(std::to_string(i), i)}).manifests.size(), 30);
  }
  const std::vector<ScanTask> tasks = PlanScan(table.metadata, table.State());
  EXPECT_EQ(tasks.size(), 70);
  for (const ScanTask& task : tasks) {
    EXPECT_EQ(task.file->path, std::to_string(task.file->sequence_number));
  }
}

TEST(Snapshot, ASavedStateOutlivesItsTable) {
  TestTable table;
  const storage::TemporaryFolder saved;
  const ManifestSet state = table.Commit({Data("a")});
  WriteManifestList(saved / "list", state.manifests);
  storage::WriteFile(saved / "copy", storage::ReadFile(state.manifests[0].path));
  storage::RemoveTree(table.folder.path());

  const ManifestSet copy{ReadManifestList(saved / "list"),
                         [&](const std::string&) { return saved / "copy"; }};
  EXPECT_EQ(copy.manifests, state.manifests);
  EXPECT_EQ(PlanScan(table.metadata, copy).at(0).file->path, "a");
}

TEST(Snapshot, InlineManifestsCanBeReadAndSaved) {
  TestTable table;
  const Snapshot old{.id = 1, .inline_manifests = {table.Commit({Data("a")}).manifests[0].path}};
  const ManifestSet state = LoadManifests(table.metadata, &old);
  EXPECT_EQ(PlanScan(table.metadata, state).at(0).file->sequence_number, 0);
  WriteManifestList(table.folder / "list", state.manifests);
  EXPECT_EQ(ReadManifestList(table.folder / "list"), state.manifests);
}

TEST(Damage, EveryCutIsNoticed) {
  TestTable table;
  const ManifestSet state = table.Commit({Data("a"), Data("b")});
  for (const std::string& path :
       {state.manifests[0].path, table.metadata.CurrentSnapshot()->manifest_list}) {
    const std::string whole = storage::ReadFile(path);
    for (size_t size = 0; size < whole.size(); ++size) {
      if (size % 97 != 0 && size + 200 < whole.size()) continue;
      Overwrite(path, whole.substr(0, size));
      ASSERT_TRUE(Fails(ErrorKind::kCorrupt, path, [&] {
        PlanScan(table.metadata, table.State());
      })) << size;
    }
    Overwrite(path, whole);
  }
}

TEST(Damage, AListShorterThanItsSummaryIsNoticed) {
  TestTable table;
  ManifestSet state = table.Commit({Data("a"), Deletes("d")});
  state.manifests.pop_back();
  WriteManifestList(table.metadata.CurrentSnapshot()->manifest_list, state.manifests);
  EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "0 delete files", [&] { table.State(); }));
}

TEST(Damage, ChangedBytesGiveErrorsThatNameTheFile) {
  TestTable table;
  const ManifestSet state = table.Commit({Data("a"), Data("b", 1)});
  const std::string path = state.manifests[0].path;
  const std::string whole = storage::ReadFile(path);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  int noticed = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    const size_t span = round % 2 == 0 ? bytes.size() : 100;
    bytes[bytes.size() - 1 - random() % span] = static_cast<char>(random());
    Overwrite(path, bytes);
    try {
      PlanScan(table.metadata, state);
    } catch (const Error& error) {
      ++noticed;
      // A changed file format is refused under the data file's name.
      if (error.kind() == ErrorKind::kUnsupported) continue;
      ASSERT_EQ(error.kind(), ErrorKind::kCorrupt) << error.what();
      ASSERT_TRUE(std::string_view(error.what()).contains(path)) << error.what();
    }
  }
  EXPECT_GT(noticed, 500);
}

}  // namespace
}  // namespace freshet::iceberg
