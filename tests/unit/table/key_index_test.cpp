#include "table/index/key_index.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/config.h"
#include "base/error.h"
#include "storage/files.h"
#include "storage/waiting.h"
#include "table/index/lookup.h"
#include "table/index/run_reader.h"
#include "table/index/run_writer.h"
#include "table/sink.h"

namespace freshet::table::index {
namespace {

using iceberg::FieldKind;
using Entries = std::vector<std::tuple<uint64_t, int, std::string>>;

class RunTest : public testing::Test {
 protected:
  index::Run Named() {
    return {.path = storage::Child(folder_.path(), std::to_string(++names_)),
            .shelf = 7,
            .table = "/t",
            .files = {11, 12, 13}};
  }

  index::Run Partial(const Entries& entries) {
    std::string bytes;
    for (const auto& [key, file, row] : entries) {
      bytes.resize(bytes.size() + Entry::kHeadBytes);
      Entry{key, static_cast<uint16_t>(file), row}.WriteHead(&*bytes.end() - Entry::kHeadBytes);
      bytes += row;
    }
    return WritePartialRun(Named(), bytes, std::ssize(entries));
  }

  index::Run Merged(const std::vector<RunPart>& parts, int64_t count) {
    RunMerge merge(Named(), parts, count);
    std::vector<std::optional<index::Run>> results(4);
    storage::InParallel(4, 4, [&](size_t helper) { results[helper] = merge.Help({}); });
    std::erase_if(results, [](const auto& result) { return !result; });
    EXPECT_EQ(results.size(), 1);
    return results.at(0).value_or(index::Run());
  }

  static Entries Find(const index::Run& run, std::vector<uint64_t> keys) {
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    Entries found;
    std::string buffer;
    RunReader(run, buffer).Find(keys, [&](const Entry& entry) {
      found.emplace_back(entry.key, entry.file, entry.row);
    });
    std::ranges::sort(found);
    return found;
  }

  const work::Scratch folder_{testing::TempDir()};
  int names_ = 0;
};

TEST_F(RunTest, AMergeHasTheEntriesOfTheFilesThatItKeeps) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::vector<uint64_t> keys = {0, 1, UINT64_MAX, uint64_t{1} << 63};
  while (keys.size() < 9000) keys.push_back(random());
  std::vector<index::Run> runs;
  Entries kept;
  for (const size_t size : {0, 1, 700, 20'000}) {
    Entries entries;
    for (size_t i = 0; i < size; ++i) {
      const int file = static_cast<int>(random() % 3);
      entries.emplace_back(keys[i % keys.size()], file, std::string(random() % 90, 'a' + i % 26));
      if (file != 1) std::get<1>(kept.emplace_back(entries.back())) = file == 0 ? 1 : 0;
    }
    runs.push_back(Partial(entries));
  }
  std::vector<RunPart> parts;
  parts.reserve(runs.size());
  for (const index::Run& run : runs) parts.push_back({&run, {1, RunPart::kLeftOut, 0}});
  const index::Run merged = index::Run::Load(Merged(parts, std::ssize(kept)).path);

  std::ranges::sort(kept);
  EXPECT_EQ(Find(merged, keys), kept);
  keys.resize(30);
  std::erase_if(kept,
                [&](const auto& entry) { return !std::ranges::contains(keys, get<0>(entry)); });
  keys.push_back(2);
  EXPECT_EQ(Find(merged, keys), kept);
}

TEST_F(RunTest, AFailureEndsAMergeForAllHelpersAndLeavesNoFile) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  Entries entries(200'000);
  for (auto& entry : entries) entry = {random(), 0, "some bytes"};
  const index::Run partial = Partial(entries);
  storage::Descriptor(partial.path, O_WRONLY).Write(partial.bytes / 2, "damage");
  EXPECT_THROW(Merged({{&partial, {0}}}, std::ssize(entries)), Error);
  EXPECT_EQ(storage::ListFiles(folder_.path()).size(), 1);
}

TEST_F(RunTest, AChangeToAnyByteIsNoticed) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  Entries entries;
  std::vector<uint64_t> keys;
  while (keys.size() < 60) entries.emplace_back(keys.emplace_back(random()), 0, "row");
  const index::Run partial = Partial(entries);
  const index::Run run = Merged({{&partial, {0, 1, 2}}}, 60);
  ASSERT_GT(run.buckets, 1);
  const std::string bytes = storage::ReadFile(run.path);
  const storage::Descriptor file(run.path, O_WRONLY);
  for (int64_t i = 0; i < run.bytes; ++i) {
    file.Write(i, std::string(1, static_cast<char>(bytes[i] ^ (1 << random() % 8))));
    EXPECT_THROW(Find(index::Run::Load(run.path), keys), Error) << "byte " << i;
    file.Write(i, bytes.substr(i, 1));
  }
  EXPECT_EQ(Find(index::Run::Load(run.path), keys).size(), 60);
}

TEST_F(RunTest, TheBucketsOfAnotherRunAreNoticed) {
  const index::Run run = Partial({{5, 0, "old"}}), other = Partial({{5, 0, "new"}});
  storage::Descriptor(run.path, O_WRONLY)
      .Write(run.OffsetOfOffset(0), storage::ReadFile(other.path).substr(run.OffsetOfOffset(0)));
  EXPECT_THROW(Find(index::Run::Load(run.path), {5}), Error);
}

KeyIndex::Clock::time_point test_time;

// A table of files that the test lists itself, as a snapshot would.
class KeyIndexTest : public testing::Test {
 protected:
  KeyIndexTest() {
    config_.Put(FindSetting("key_index_min_rows"), Config::Source::kFlag, "0");
    Restart();
  }

  void Restart() {
    index_.reset();
    index_.emplace(index_folder_, config_, [] { return test_time; });
  }

  void Set(const char* name, int64_t value) {
    config_.Put(FindSetting(name), Config::Source::kFlag, std::to_string(value));
    index_->Configure(config_);
  }

  static std::string Key(const std::string& number) {
    return Format("(hash(({})::BIGINT)::HUGEINT - (1::HUGEINT << 63))::BIGINT", number);
  }

  iceberg::DataFilePtr Written(work::Unit unit, iceberg::FileContent content) {
    std::vector<iceberg::DataFile> files;
    sink_.Describe(executor_.Run({{[&] { return unit; }}}), content, files);
    return std::make_shared<iceberg::DataFile>(files.at(0));
  }

  // Values of every size and sign, and NULLs.
  void AddFile(int64_t rows, int64_t keys, int partition = 0) {
    const std::string select = Format(
        "SELECT {} AS f1, (nullif(r % 7, 0) - 4)::BIGINT * (1::BIGINT << (r % 61)::INT) AS f2, "
        "(r::HUGEINT * (r % 3) * (1 - r::HUGEINT % 2 * 2) * 4611686018427387904 // "
        "(1::HUGEINT << (r % 120)::INT) // 10)::DECIMAL(38, 0) AS f3, "
        "repeat('é', (nullif(r % 300, 1))::INT) AS f4, [-1.5, 0, 1e300, NULL][(r % 4)::INT + 1] AS "
        "f5, "
        "r % 2 = 0 AS f6, (r % 1000 / -8)::FLOAT AS f7, (r % 500 / 10 - 20)::DECIMAL(4, 1) AS f8 "
        "FROM (SELECT (hash(n, {}) >> 1)::BIGINT AS r FROM range({}) t(n))",
        Key(Format("r % {}", keys)), ++files_made_, rows);
    iceberg::DataFile file =
        *Written(sink_.WriteRows({.select = select}, Row()), iceberg::FileContent::kData);
    file.partition = Row{int64_t{partition}};
    files_.append_range(scan::AsInputs({{std::make_shared<iceberg::DataFile>(file)}}));
  }

  void DeleteRows(scan::Input& input, int64_t step) {
    const std::string select =
        Format("SELECT {} AS file_path, range AS pos FROM range(0, {}, {})",
               engine::Quote(input.file().path), input.file().record_count, step);
    iceberg::DeleteFiles deletes = *input.change.after;
    deletes.push_back(Written(sink_.WriteDeletes({.select = select}, Row()),
                              iceberg::FileContent::kPositionDeletes));
    input.change.after = deletes;
  }

  StoredState State() const {
    return {table_, files_, sink_.fields(), [](const std::string& rows) {
              return Format("SELECT f1 AS hi, row_id, f2, f3, f4, f5, f6, f7, f8 FROM ({})", rows);
            }};
  }

  std::vector<Row> Collect(const std::function<std::string(scan::Reader&)>& select) {
    const auto unit = [&] {
      scan::Reader reader;
      return work::Unit{
          reader.Finish(Format("SELECT * FROM ({}) ORDER BY row_id", select(reader)))};
    };
    return executor_.Run({{unit}}).rows;
  }

  // Looks up the keys of the numbers under `count`. If the index answers, it must agree with a
  // scan.
  bool Answers(int64_t count) {
    std::string keys = Format("SELECT {} AS hi FROM range({})", Key("range // 2"), count * 2);
    const std::optional<SlicedRows> found =
        FindInIndex(State(), count, [&](scan::Reader&) { return keys; }, executor_);
    if (!found) return false;
    const std::vector<Row> expected = Collect([&](scan::Reader& reader) {
      return Format("SELECT * FROM ({}) WHERE hi IN ({})",
                    State().Read(reader, scan::Batch::All(files_)), keys);
    });
    EXPECT_EQ(Collect([&](scan::Reader& reader) { return found->Read(reader, Slice()); }),
              expected);
    rows_compared_ += std::ssize(expected);
    return true;
  }

  std::vector<std::string> Runs() const { return storage::ListFiles(index_folder_); }
  int64_t RowsIndexed() { return std::exchange(executor_.index_usage().rows_indexed, 0); }

  const work::Scratch folder_{testing::TempDir()};
  const std::string index_folder_ = storage::Child(folder_.path(), "index");
  const iceberg::TableMetadata table_ =
      iceberg::NewTable(storage::Child(folder_.path(), "t"),
                        {.fields = {{1, "hi", {FieldKind::kLong}, true},
                                    {2, "b", {FieldKind::kLong}},
                                    {3, "c", {FieldKind::kDecimal, 38, 0}},
                                    {4, "d", {FieldKind::kString}},
                                    {5, "e", {FieldKind::kDouble}},
                                    {6, "f", {FieldKind::kBoolean}},
                                    {7, "g", {FieldKind::kFloat}},
                                    {8, "h", {FieldKind::kDecimal, 4, 1}}}},
                        {}, {}, 8);
  const Sink sink_{table_, {}};
  Config config_;
  std::optional<KeyIndex> index_;
  Budget budget_{int64_t{1} << 30, 2};
  work::Executor executor_{budget_, folder_.path(), {}};
  std::vector<scan::Input> files_;
  int files_made_ = 0;
  int64_t rows_compared_ = 0;
};

TEST_F(KeyIndexTest, AgreesWithAScanThroughARandomHistory) {
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  AddFile(20'000, 30'000);
  std::vector<std::vector<scan::Input>> snapshots = {files_};
  for (int step = 0; step < 24; ++step) {
    const auto chosen = static_cast<int64_t>(random() % files_.size());
    switch (step % 6) {
      case 1:
        DeleteRows(files_[chosen], static_cast<int64_t>(random() % 5 + 2));
        break;
      case 3:
        files_.erase(files_.begin() + chosen);
        break;
      case 5:
        files_ = snapshots[random() % snapshots.size()];
        Restart();
        break;
      default:
        AddFile(static_cast<int64_t>(random() % 3000 + 1), 4000, static_cast<int>(random() % 2));
    }
    std::ranges::shuffle(files_, random);
    snapshots.push_back(files_);
    ASSERT_TRUE(Answers(step % 8 == 0 ? 4500 : static_cast<int64_t>(random() % 200))) << step;
  }
  EXPECT_GT(rows_compared_, 10'000);
}

TEST_F(KeyIndexTest, ReadsEachFileOnceAndKeepsFewRuns) {
  AddFile(20'000, 20'000);
  ASSERT_TRUE(Answers(10));
  EXPECT_EQ(RowsIndexed(), 20'000);
  for (int i = 0; i < 4; ++i) {
    AddFile(100, 100);
    Restart();
    ASSERT_TRUE(Answers(10));
    EXPECT_EQ(RowsIndexed(), 100);
    EXPECT_EQ(Runs().size(), 2);
  }
  files_.erase(files_.begin());
  ASSERT_TRUE(Answers(10));
  ASSERT_EQ(Runs().size(), 1);
  EXPECT_EQ(index_->bytes(), storage::FileSize(Runs()[0]));
}

TEST_F(KeyIndexTest, AFileInTwoRunsCountsOnce) {
  AddFile(100, 100);
  ASSERT_TRUE(Answers(100));
  const std::string path = Runs().at(0), bytes = storage::ReadFile(path);
  AddFile(100, 100);
  ASSERT_TRUE(Answers(100));
  ASSERT_FALSE(storage::Exists(path));
  storage::WriteFile(path, bytes);
  Restart();
  EXPECT_TRUE(Answers(100));
  EXPECT_EQ(Runs().size(), 1);
}

TEST_F(KeyIndexTest, ADamagedTruncatedOrMissingRunIsMadeAgain) {
  AddFile(300, 100);
  const std::function<void(const std::string&)> harms[] = {
      [](const auto& path) {
        storage::Descriptor(path, O_WRONLY).Write(storage::FileSize(path) / 2, "damage");
      },
      [](const auto& path) { std::filesystem::resize_file(path, storage::FileSize(path) - 1); },
      [&](const auto&) { storage::RemoveTree(index_folder_); }};
  ASSERT_TRUE(Answers(100));
  for (const auto& harm : harms) {
    RowsIndexed();
    harm(Runs().at(0));
    EXPECT_FALSE(Answers(100));
    ASSERT_TRUE(Answers(100));
    EXPECT_EQ(RowsIndexed(), 300);
  }
  std::filesystem::resize_file(Runs().at(0), 10);
  Restart();
  EXPECT_TRUE(Runs().empty());
  EXPECT_TRUE(Answers(100));
}

TEST_F(KeyIndexTest, ServesOnlySmallChangesToLargeTables) {
  AddFile(3200, 100);
  Set("key_index_min_rows", 3200);
  EXPECT_TRUE(IndexServes(State(), 100, executor_));
  EXPECT_FALSE(IndexServes(State(), 101, executor_));
  Set("key_index_min_rows", 3201);
  EXPECT_FALSE(IndexServes(State(), 1, executor_));
}

TEST_F(KeyIndexTest, RestsAfterAKeyWithTooManyRows) {
  AddFile(5000, 1);
  EXPECT_FALSE(Answers(1));
  EXPECT_TRUE(Runs().empty());
  EXPECT_FALSE(IndexServes(State(), 1, executor_));
  test_time += std::chrono::hours(2);
  EXPECT_TRUE(IndexServes(State(), 1, executor_));
}

TEST_F(KeyIndexTest, OutlastsAChangeThatCannotBeRead) {
  AddFile(1000, 100);
  EXPECT_TRUE(Answers(10));
  const std::vector<std::string> runs = Runs();
  const auto unreadable = [](scan::Reader&) {
    return Format("SELECT 1::BIGINT AS hi WHERE freshet_fail({}, 'no disk')",
                  static_cast<int>(ErrorKind::kIo));
  };
  const auto without_footer = [](scan::Reader&) -> std::string { Fail(ErrorKind::kIo, "no disk"); };
  EXPECT_FALSE(FindInIndex(State(), 1, unreadable, executor_));
  EXPECT_FALSE(FindInIndex(State(), 1, without_footer, executor_));
  EXPECT_EQ(Runs(), runs);
  EXPECT_TRUE(Answers(10));
}

TEST_F(KeyIndexTest, EvictsOnlyWhatIsNotInUse) {
  AddFile(300, 100, /*partition=*/1);
  ASSERT_TRUE(Answers(10));
  const std::vector<std::string> first = Runs();
  const int64_t limit = index_->bytes() + 1000;
  Set("key_index_disk_size", limit);
  files_.clear();
  AddFile(200, 100, /*partition=*/2);
  EXPECT_FALSE(Answers(10));
  EXPECT_EQ(Runs(), first);
  test_time += std::chrono::hours(2);
  EXPECT_TRUE(Answers(10));
  EXPECT_FALSE(storage::Exists(first.at(0)));

  // Its rows are larger than was foreseen.
  AddFile(200, 100, /*partition=*/2);
  EXPECT_FALSE(Answers(10));
  EXPECT_LE(index_->bytes(), limit);
}

TEST_F(KeyIndexTest, ForgetsWhatIsUnusedForAWeek) {
  AddFile(10, 10);
  ASSERT_TRUE(Answers(10));
  test_time += std::chrono::days(8);
  EXPECT_TRUE(index_->MakeRoom(1));
  EXPECT_TRUE(Runs().empty());
}

}  // namespace
}  // namespace freshet::table::index
