#include "iceberg/diff.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "base/strings.h"
#include "iceberg/bytes.h"
#include "iceberg/foreign_table.h"

namespace freshet::iceberg {
namespace {

// How often each data file counts with each set of delete files, written as "a - d1 d2".
using Tally = std::map<std::string, int>;

void Count(Tally& tally, const std::string& key, int weight) {
  tally[key] += weight;
  if (tally[key] == 0) tally.erase(key);
}

std::string Name(const DataFile& deletes) {
  if (!deletes.content_offset) return deletes.path;
  return Format("{}@{:04}", deletes.path, *deletes.content_offset);
}

std::string Key(const DataFile& file, const DeleteFiles& deletes) {
  return file.path + " - " + Join(deletes, " ", [](const DataFilePtr& d) { return Name(*d); });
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

bool MayShareX(const DataFile& one, const DataFile& other) {
  if (one.columns.empty() || other.columns.empty()) return true;
  const ColumnStats &a = one.columns[0], &b = other.columns[0];
  const auto number = [](const auto& bound) { return FromLittleEndian<int64_t>(*bound); };
  return (a.null_count > 0 && b.null_count > 0) ||
         (number(a.lower_bound) <= number(b.upper_bound) &&
          number(b.lower_bound) <= number(a.upper_bound));
}

bool Applies(const DataFile& deletes, const DataFile& data) {
  if (deletes.content == FileContent::kData) return false;
  if (deletes.content == FileContent::kEqualityDeletes) {
    return deletes.sequence_number > data.sequence_number && MayShareX(deletes, data) &&
           (deletes.partition.empty() || deletes.partition == data.partition);
  }
  const ColumnStats& bounds = deletes.columns[0];
  return deletes.partition == data.partition && deletes.sequence_number >= data.sequence_number &&
         bounds.lower_bound.value_or("") <= data.path &&
         bounds.upper_bound.value_or("~") >= data.path &&
         (deletes.referenced_data_file.empty() || deletes.referenced_data_file == data.path);
}

// The specification's rules, tried on every pair of files.
void CountModel(Tally& tally, const std::vector<DataFile>& live, int64_t below, int weight) {
  for (const DataFile& data : live) {
    if (data.content != FileContent::kData || data.partition[0] >= Value(below)) continue;
    const bool has_vector = std::ranges::any_of(
        live, [&](const DataFile& file) { return file.content_offset && Applies(file, data); });
    std::set<std::string> names;
    for (const DataFile& deletes : live) {
      const bool is_hidden = has_vector && deletes.equality_ids.empty() && !deletes.content_offset;
      if (Applies(deletes, data) && !is_hidden) names.insert(Name(deletes));
    }
    Count(tally, data.path + " - " + Join(names, " ", std::identity()), weight);
  }
}

constexpr int kUnpartitioned = 1;

DataFile RandomEquality(std::mt19937& random, int serial, int partition) {
  DataFile deletes = Equality(Format("e{}", serial), partition);
  if (random() % 4 == 0) {
    deletes.spec_id = kUnpartitioned;
    deletes.partition = {};
  }
  if (random() % 5 == 0) return deletes;
  const int least = static_cast<int>(random() % 60);
  const int greatest = least + static_cast<int>(random() % 20);
  return WithX(deletes, least, greatest, random() % 3 == 0 ? 1 : 0);
}

// Few paths are used, so files are often added twice, or removed and added again.
DataFile RandomFile(std::mt19937& random, int serial, bool with_vectors) {
  const int partition = static_cast<int>(random() % 4);
  const int64_t number = static_cast<int>(random() % 6);
  const std::string path = Format("p{}/{}", partition, number);
  if (random() % 5 < 2) {
    const DataFile data = Data(path, partition);
    return number == 0 ? data : WithX(data, number * 10, number * 10 + 9, number % 2);
  }
  if (random() % 3 == 0) return RandomEquality(random, serial, partition);
  if (with_vectors && random() % 2 == 0) return Vector("v", serial, path, partition);
  DataFile deletes = Deletes(Format("d{}", serial), partition);
  if (random() % 3 == 0) {
    deletes.referenced_data_file = path;
  } else if (random() % 2 == 0) {
    const std::string other = Format("p{}/{}", partition, random() % 6);
    deletes = Deletes(deletes.path, partition, std::min(path, other), std::max(path, other));
  }
  return deletes;
}

bool IsSecondVector(const DataFile& file, const std::vector<DataFile>& others) {
  return file.content_offset && std::ranges::any_of(others, [&](const DataFile& other) {
           return other.content_offset && other.referenced_data_file == file.referenced_data_file;
         });
}

template <typename Table>
void CheckAgainstModel(bool with_vectors) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  Table table;
  table.metadata.specs.push_back({.id = kUnpartitioned});
  std::vector<std::pair<ManifestSet, std::vector<DataFile>>> history(1);
  for (int step = 1; step <= 90; ++step) {
    std::vector<DataFile> live = history.back().second;
    std::vector<DataFile> added, removed;
    for (int n = static_cast<int>(random() % 3); n > 0 && !live.empty(); --n) {
      removed.push_back(live[random() % live.size()]);
      std::erase_if(live, [&](const DataFile& file) { return Name(file) == Name(removed.back()); });
      if (random() % 4 == 0) added.push_back(removed.back());
    }
    for (int n = static_cast<int>(random() % 5); n > 0; --n) {
      const DataFile file = RandomFile(random, step * 10 + n, with_vectors);
      if (!IsSecondVector(file, live) && !IsSecondVector(file, added)) added.push_back(file);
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

TEST(Diff, AgreesWithAModelBetweenAnyTwoStates) { CheckAgainstModel<TestTable>(false); }

TEST(Diff, AgreesWithAModelThatHasVectors) { CheckAgainstModel<ForeignTable>(true); }

TEST(Diff, OpensOnlyTheManifestsThatItNeeds) {
  TestTable table;
  const auto opened = [&](const std::vector<DataFile>& added,
                          const std::vector<DataFile>& removed = {}) {
    int count = 0;
    ManifestSet before = table.State();
    ManifestSet after = table.Commit(added, removed);
    before.locate = after.locate = [&](const std::string& path) {
      ++count;
      return path;
    };
    EXPECT_EQ(DiffFiles(table.metadata, before, after).size(), added.size() + removed.size());
    return count / 2.0;  // Each opening locates its manifest twice: to fetch it, and to read it.
  };
  EXPECT_EQ(opened({Data("a", 1)}), 1);
  EXPECT_EQ(opened({Data("b", 2)}), 1);
  EXPECT_EQ(opened({Deletes("d", 2)}), 2);
  EXPECT_EQ(opened({Data("c", 2)}), 1);
  EXPECT_EQ(opened({}), 0);
  EXPECT_EQ(opened({Equality("e", 1)}), 3);
  EXPECT_EQ(opened({Data("f", 3)}), 1);
  EXPECT_EQ(opened({Data("g", 3)}, {Data("f", 3)}), 2);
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

TEST(Diff, AVectorThatIsOnlyListedAgainIsNoChange) {
  ForeignTable table;
  const DataFile kept = Vector("v", 4, "a");
  const DataFile replaced = Vector("v", 50, "b");
  const ManifestSet before = table.Commit({Data("a"), Data("b"), kept, replaced});
  DataFile again = kept;
  again.size_bytes = -1;
  const ManifestSet after = table.Commit({again, Vector("w", 4, "b")}, {kept, replaced});
  EXPECT_EQ(TallyOf(DiffFiles(table.metadata, before, after)),
            (Tally{{"b - v@0050", -1}, {"b - w@0004", 1}}));
}

TEST(Scan, RefusesDeletesThatCannotBeRight) {
  const auto is_corrupt = [](const std::vector<DataFile>& files, std::string_view cause) {
    ForeignTable table;
    const ManifestSet state = table.Commit(files);
    return Fails(ErrorKind::kCorrupt, cause, [&] { PlanScan(table.metadata, state); });
  };
  EXPECT_TRUE(is_corrupt({Data("a"), Vector("v", 4, "a"), Vector("v", 50, "a")}, "2 deletion"));
  EXPECT_TRUE(is_corrupt({Data("a"), Vector("v", 4, "")}, "referenced_data_file"));
  DataFile keyless = Equality("e");
  keyless.equality_ids = {};
  EXPECT_TRUE(is_corrupt({Data("a"), keyless}, "equality_ids"));
}

TEST(Scan, RefusesOnlyTheFormatsThatItWouldNeed) {
  TestTable table;
  DataFile orc = Data("o", 1);
  orc.format = "ORC";
  DataFile lance = Data("l", 2);
  lance.format = "LANCE";
  const ManifestSet state = table.Commit({orc, lance});
  const ScanOptions only_orc{.filter = Filter::Leaf(1, FilterOp::kEq, {int64_t{1}})};
  EXPECT_EQ(PlanScan(table.metadata, state, only_orc).size(), 1);
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "LANCE", [&] { PlanScan(table.metadata, state); }));
}

TEST(Scan, ListsAllLiveFilesWithAllStatistics) {
  TestTable table;
  std::vector<DataFile> files = {WithX(Data("a"), 1, 2), WithX(Equality("e"), 3, 4)};
  const ManifestSet state = table.Commit(files);
  for (DataFile& file : files) file.sequence_number = 1;
  std::vector<DataFile> listed;
  for (const DataFilePtr& file : AllLiveFiles(table.metadata, state)) listed.push_back(*file);
  std::ranges::sort(listed, {}, &DataFile::path);
  EXPECT_EQ(listed, files);
}

}  // namespace
}  // namespace freshet::iceberg
