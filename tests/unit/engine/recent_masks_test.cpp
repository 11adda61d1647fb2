#include <gtest/gtest.h>

#include "base/format.h"
#include "base/idle_memory.h"
#include "engine/database.h"

namespace freshet::engine {
namespace {

class RecentMasksTest : public testing::Test {
 protected:
  void WriteDeleted(const std::string& rows) {
    Database(lease_, file_ + "-spill", {})
        .Copy(Format("SELECT unnest([{}])::BIGINT AS i", rows), file_, "COMPRESSION lz4");
  }

  // The marked rows, after a "+" if the setup ran.
  std::string Marked(const std::string& also_deleted) {
    const Query query{
        .tables = {{.cells = {also_deleted}}},
        .setup = {Format("SELECT count(freshet_mark(1, i)), count(freshet_note(0, i, '')) FROM "
                         "(FROM {} UNION ALL SELECT t0::BIGINT FROM freshet_texts(0))",
                         Quote(file_))},
        .select =
            "SELECT string_agg(i, '' ORDER BY i) FROM range(9) t(i) WHERE freshet_marked(1, i)",
        .files = {file_}};
    Database database(lease_, file_ + "-spill", {});
    database.Prepare(query, {}, /*may_recur=*/true);
    return (database.TakeNotes().empty() ? "" : "+") +
           std::get<std::string>(database.Collect(query.select).at(0).at(0));
  }

  Budget budget_{400 << 20, 1};
  Lease lease_ = budget_.Acquire({.bytes = 100 << 20});
  const std::string file_ = testing::TempDir() + "freshet-recent-masks-test.parquet";
};

TEST_F(RecentMasksTest, TheyServeOnlyTheSameSetupOverTheSameFiles) {
  WriteDeleted("1, 2");
  EXPECT_EQ(Marked("7"), "+127");
  EXPECT_EQ(Marked("7"), "127");
  EXPECT_EQ(Marked("8"), "+128");
  EXPECT_EQ(Marked("7"), "127");

  WriteDeleted("3, 4");
  EXPECT_EQ(Marked("7"), "+347");
  DropIdleMemory();
  EXPECT_EQ(Marked("7"), "+347");
}

}  // namespace
}  // namespace freshet::engine
