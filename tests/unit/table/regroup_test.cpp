#include "table/regroup.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>

namespace freshet::table {
namespace {

work::WrittenFile FileOver(const Slice& keys, int64_t rows) {
  return {.rows = rows, .bounds = {{"hi", {keys.first, keys.last}}}};
}

// What a round would write, if each file's keys are even.
std::vector<work::WrittenFile> Rewritten(const std::vector<FileGroup>& groups) {
  std::vector<work::WrittenFile> files;
  for (const FileGroup& group : groups) {
    int64_t rows = 0;
    for (const ExchangeFiles::Extent& extent : group.files) rows += extent.file->rows;
    for (const Slice& part : group.parts)
      files.push_back(FileOver(part, rows / std::ssize(group.parts)));
  }
  return files;
}

TEST(RegroupTest, FindsJustTheFilesThatReachIntoARange) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const auto some_range = [&] {
    const int64_t first = std::uniform_int_distribution(-50, 50)(random);
    return Slice{first, first + std::uniform_int_distribution(0, 30)(random)};
  };
  std::vector<work::WrittenFile> written = {
      {.rows = 0}, {.rows = 5, .null_columns = {"hi"}}, {.rows = 5}};
  for (int i = 0; i < 40; ++i) written.push_back(FileOver(some_range(), 1));
  const ExchangeFiles files(written);
  for (int i = 0; i < 300; ++i) {
    const Slice range = some_range();
    FileRefs expected = {&files.all()[2]};  // It has no bounds.
    for (const work::WrittenFile& file : std::span(files.all()).subspan(3)) {
      const auto [least, greatest] = file.bounds.at("hi");
      if (least <= range.last && greatest >= range.first) expected.push_back(&file);
    }
    FileRefs found = files.Reaching("hi", range);
    std::ranges::sort(found);
    ASSERT_EQ(found, expected);
    ASSERT_EQ(files.CountReaching("hi", range), std::ssize(expected));
  }
}

TEST(RegroupTest, UnitsAndOpenedFilesGrowWithTheWritersNotTheirSquare) {
  constexpr RegroupLimits kLimits{.most_files = 128, .part_rows = 1'000'000};
  for (const auto& [writers, expected_rounds] : {std::pair{128, 0}, {10'000, 1}, {40'000, 2}}) {
    const std::vector<Slice> readers = Slice().Cut(int64_t{writers} * 2);
    auto files =
        std::make_unique<ExchangeFiles>(std::vector(writers, FileOver(Slice(), kLimits.part_rows)));
    int rounds = 0;
    for (; MeasureFanIn(*files, "hi", readers).most > kLimits.most_files; ++rounds) {
      ASSERT_LT(rounds, expected_rounds) << writers;
      const std::vector<FileGroup> groups = PlanRegrouping(*files, "hi", readers, kLimits, true);
      for (const FileGroup& group : groups) ASSERT_LE(group.files.size(), kLimits.most_files);
      files = std::make_unique<ExchangeFiles>(Rewritten(groups));
      EXPECT_LE(files->all().size(), writers * 1.02);
    }
    EXPECT_EQ(rounds, expected_rounds) << writers;
  }
}

}  // namespace
}  // namespace freshet::table
