#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"
#include "base/idle_memory.h"
#include "engine/database.h"

namespace freshet::engine {
namespace {

class InstanceTest : public testing::Test {
 protected:
  // Runs the query under a lease of its own, and gives its first value.
  Value Run(const Query& query, int64_t megabytes = 100, const std::string& folder = "a") {
    const Lease lease = budget_.Acquire({.bytes = megabytes << 20});
    Database database(lease, root_ + folder, {});
    database.Prepare(query);
    Value value = database.Collect(query.select).at(0).at(0);
    EXPECT_EQ(database.TakeNotes().size(), 0);
    return value;
  }

  Value Setting(const std::string& name, int64_t megabytes = 100, const std::string& folder = "a") {
    return Run({.select = "SELECT current_setting('" + name + "')::VARCHAR"}, megabytes, folder);
  }

  // An instance numbers its connections, and the first registers our functions.
  bool IsNextReused() {
    return std::get<int64_t>(Run({.select = "SELECT current_connection_id()::BIGINT"})) > first_;
  }

  Budget budget_{300 << 20, 1};  // It allows one idle instance.
  const std::string root_ = testing::TempDir() + "freshet-instance-test-";
  const int64_t first_ =
      std::get<int64_t>(Run({.select = "SELECT current_connection_id()::BIGINT"}));
};

TEST_F(InstanceTest, TheNextLeaseSeesNothingOfTheLast) {
  EXPECT_EQ(Run({.tables = {{.cells = {"7"}}},
                 .setup = {kKeepJoinOrder, "SELECT freshet_mark(1, 7)"},
                 .select = "SELECT t0 FROM freshet_texts(0) WHERE freshet_marked(1, t0::BIGINT)"}),
            Value("7"));
  {
    const Lease lease = budget_.Acquire({.bytes = 100 << 20});
    Database(lease, root_ + "a", {}).Execute("SELECT freshet_note(1, 1, 'left behind')");
  }
  EXPECT_EQ(Run({.select = "SELECT freshet_marked(1, 7)::VARCHAR"}), Value("false"));
  EXPECT_EQ(Setting("disabled_optimizers"), Value("top_n_window_elimination"));
  EXPECT_EQ(Setting("TimeZone"), Value("UTC"));
  EXPECT_EQ(Setting("memory_limit", 50), Value("35.0 MiB"));
  EXPECT_EQ(Setting("temp_directory", 100, "b"), Value(root_ + "b"));
  EXPECT_TRUE(IsNextReused());
  EXPECT_THROW(Run({.select = "SELECT t0 FROM freshet_texts(0)"}), Error);
}

TEST_F(InstanceTest, OneThatFailedIsClosed) {
  EXPECT_THROW(Run({.select = "SELECT error('no')"}), Error);
  EXPECT_FALSE(IsNextReused());
}

TEST_F(InstanceTest, OneWhoseCatalogChangedIsClosed) {
  Run({.setup = {"CREATE TABLE t AS SELECT 1"}, .select = "FROM t"});
  EXPECT_FALSE(IsNextReused());
}

TEST_F(InstanceTest, OneThatSpilledIsClosed) {
  Run({.select = "SELECT count(DISTINCT i) FROM range(2000000) t(i)"}, 48);
  EXPECT_FALSE(IsNextReused());
  EXPECT_FALSE(std::filesystem::exists(root_ + "a"));
}

TEST_F(InstanceTest, IdleOnesCanBeDropped) {
  EXPECT_TRUE(IsNextReused());
  DropIdleMemory();
  EXPECT_FALSE(IsNextReused());
}

TEST_F(InstanceTest, ConstantsKeepTheirBytesAndNulls) {
  TextTable table{.width = 2};
  for (int i = 0; i < 5000; ++i)
    table.cells.append_range(decltype(table.cells){"more than twelve é", {}});
  EXPECT_EQ(Run({.tables = {table},
                 .select = "SELECT sum(strlen(t0))::BIGINT + count(t1) FROM freshet_texts(0)"}),
            Value(int64_t{95000}));
}

}  // namespace
}  // namespace freshet::engine
