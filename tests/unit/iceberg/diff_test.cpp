#include "iceberg/diff.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "base/strings.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

// How often each data file counts with each set of delete files, written as "a - d1 d2".
using Tally = std::map<std::string, int>;

void Count(Tally& tally, const std::string& key, int weight) {
  if ((tally[key] += weight) == 0) tally.erase(key);
}

std::string Key(const DataFile& file, const DeleteFiles& deletes) {
  return file.path + " - " + Join(deletes, " ", [](const DataFilePtr& d) { return d->path; });
}

Tally TallyOf(const std::vector<FileChange>& changes) {
  Tally tally;
  for (const FileChange& change : changes) {
    if (change.before && change.after) {
      EXPECT_NE(Key(*change.file, *change.before), Key(*change.file, *change.after));
    }
    if (change.before) Count(tally, Key(*change.file, *change.before), -1);
    if (change.after) Count(tally, Key(*change.file, *change.after), 1);
  }
  return tally;
}

// The specification's rule, tried on every pair of files.
void CountModel(Tally& tally, const std::vector<DataFile>& live, int64_t below, int weight) {
  for (const DataFile& data : live) {
    if (data.content != FileContent::kData || data.partition[0] >= Value(below)) continue;
    std::set<std::string> paths;
    for (const DataFile& deletes : live) {
      if (deletes.content == FileContent::kData) continue;
      const ColumnStats& bounds = deletes.columns[0];
      if (deletes.partition == data.partition && deletes.sequence_number >= data.sequence_number &&
          bounds.lower_bound.value_or("") <= data.path &&
          bounds.upper_bound.value_or("~") >= data.path &&
          (deletes.referenced_data_file.empty() || deletes.referenced_data_file == data.path)) {
        paths.insert(deletes.path);
      }
    }
    Count(tally, data.path + " - " + Join(paths, " ", std::identity()), weight);
  }
}

// Few paths are used, so files are often added twice, or removed and added again.
DataFile RandomFile(std::mt19937& random, int serial) {
  const int partition = static_cast<int>(random() % 4);
  const auto path = [&] { return Format("p{}/{}", partition, random() % 6); };
  if (random() % 2 == 0) return Data(path(), partition);
  DataFile deletes = Deletes(Format("d{}", serial), partition);
  if (random() % 3 == 0) {
    deletes.referenced_data_file = path();
  } else if (random() % 2 == 0) {
    const std::string one = path();
    const std::string other = path();
    deletes = Deletes(deletes.path, partition, std::min(one, other), std::max(one, other));
  }
  return deletes;
}

TEST(Diff, AgreesWithAModelBetweenAnyTwoStates) {
  std::mt19937 random(7);
  TestTable table;
  std::vector<std::pair<ManifestSet, std::vector<DataFile>>> history(1);
  for (int step = 1; step <= 90; ++step) {
    std::vector<DataFile> live = history.back().second;
    std::vector<DataFile> added, removed;
    for (int n = static_cast<int>(random() % 3); n > 0 && !live.empty(); --n) {
      removed.push_back(live[random() % live.size()]);
      std::erase_if(live, [&](const DataFile& file) { return file.path == removed.back().path; });
      if (random() % 4 == 0) added.push_back(removed.back());
    }
    for (int n = static_cast<int>(random() % 5); n > 0; --n) {
      added.push_back(RandomFile(random, step * 10 + n));
    }
    for (DataFile& file : added) file.sequence_number = step;
    live.append_range(added);
    history.emplace_back(table.Commit(added, removed), live);
  }
  for (size_t round = 0; round < 2 * history.size(); ++round) {
    const bool is_next = round + 1 < history.size();
    const auto& [before, live_before] = history[is_next ? round : random() % history.size()];
    const auto& [after, live_after] = history[is_next ? round + 1 : random() % history.size()];
    const int64_t below = round % 3 == 0 ? 2 : 4;
    const ScanOptions options{.filter = Filter::Leaf(1, FilterOp::kLt, {below})};
    Tally expected, scanned;
    CountModel(expected, live_after, below, 1);
    for (const ScanTask& task : PlanScan(table.metadata, after, options)) {
      Count(scanned, Key(*task.file, task.deletes), 1);
    }
    ASSERT_EQ(scanned, expected) << round;
    CountModel(expected, live_before, below, -1);
    ASSERT_EQ(TallyOf(DiffFiles(table.metadata, before, after, options)), expected) << round;
  }
}

TEST(Diff, OpensOnlyTheManifestsThatItNeeds) {
  TestTable table;
  const auto opened = [&](const std::vector<DataFile>& added) {
    int count = 0;
    ManifestSet before = table.State();
    ManifestSet after = table.Commit(added);
    before.locate = after.locate = [&](const std::string& path) {
      ++count;
      return path;
    };
    EXPECT_EQ(DiffFiles(table.metadata, before, after).size(), added.size());
    return count;
  };
  EXPECT_EQ(opened({Data("a", 1)}), 1);
  EXPECT_EQ(opened({Data("b", 2)}), 1);
  EXPECT_EQ(opened({Deletes("d", 2)}), 2);
  EXPECT_EQ(opened({Data("c", 2)}), 1);
  EXPECT_EQ(opened({}), 0);
}

TEST(Diff, AFileAddedAgainEscapesItsDeletes) {
  TestTable table;
  const ManifestSet before = table.Commit({Data("a"), Data("b", 1), Deletes("d")});
  const ManifestSet after = table.Commit({Data("a"), Data("b", 1)}, {Data("a"), Data("b", 1)});
  const std::vector<FileChange> changes = DiffFiles(table.metadata, before, after);
  EXPECT_EQ(changes.size(), 1);
  EXPECT_EQ(TallyOf(changes), (Tally{{"a - d", -1}, {"a - ", 1}}));
}

TEST(Diff, NoticesAFileOverwrittenInPlace) {
  TestTable table;
  const ManifestSet before = table.Commit({Data("a")});
  DataFile other = Data("a");
  ++other.size_bytes;
  const ManifestSet after = table.Commit({other}, {Data("a")});
  EXPECT_TRUE(Fails(ErrorKind::kMissingFile, "overwritten",
                    [&] { DiffFiles(table.metadata, before, after); }));
}

TEST(Scan, RefusesOnlyWhatItWouldNeed) {
  TestTable table;
  DataFile equality = Data("e", 1);
  equality.content = FileContent::kEqualityDeletes;
  DataFile orc = Data("o", 2);
  orc.format = "ORC";
  const ManifestSet before = table.Commit({Data("a", 0), Data("b", 1), equality, orc});
  const auto only = [](int64_t partition) {
    return ScanOptions{.filter = Filter::Leaf(1, FilterOp::kEq, {partition})};
  };
  EXPECT_EQ(PlanScan(table.metadata, before, only(1)).size(), 1);

  equality.path = "later";
  const ManifestSet after = table.Commit({equality});
  const auto refused = [](const char* name, const auto& plan) {
    return Fails(ErrorKind::kUnsupported, name, plan);
  };
  EXPECT_EQ(PlanScan(table.metadata, after, only(0)).size(), 1);
  EXPECT_TRUE(refused("equality deletes", [&] { PlanScan(table.metadata, after, only(1)); }));
  EXPECT_TRUE(refused("equality deletes", [&] { DiffFiles(table.metadata, before, after); }));
  EXPECT_TRUE(refused("ORC", [&] { PlanScan(table.metadata, after, only(2)); }));
}

}  // namespace
}  // namespace freshet::iceberg
