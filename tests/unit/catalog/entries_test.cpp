// What the built-in catalog keeps beside tables: logical views, holds, loads and listeners.

#include <optional>

#include "catalog/catalogs.h"
#include "catalog/fixtures.h"
#include "catalog/store.h"

namespace freshet::catalog {
namespace {

using enum ErrorKind;
using Ids = std::vector<int64_t>;

class EntriesTest : public testing::Test {
 protected:
  EntriesTest() {
    Reopen();
    builtin().CreateDatabase("db");
  }

  void Reopen() { catalogs.emplace(Home{folder.path}); }
  BuiltinCatalog& builtin() { return catalogs->builtin(); }

  std::vector<TablePtr> Commit(const std::function<void(Transaction&)>& fill) {
    Transaction transaction;
    fill(transaction);
    return builtin().Commit(std::move(transaction));
  }

  TablePtr Create(const std::string& name, TableKind kind = TableKind::kTable) {
    const TableSlot slot = builtin().ReserveTable();
    const iceberg::Schema schema{.fields = {{.id = 1, .name = "x"}}};
    const auto metadata = iceberg::NewTable(slot.location, schema, {}, {}, 1);
    return Commit([&](auto& t) { t.CreateTable(slot, "db", name, metadata, "", kind); }).at(0);
  }

  LoadRecord Put(const std::string& label, LoadState state, int64_t finish_time = 0) {
    const LoadRecord record{.transaction_id = builtin().NewTransactionId(),
                            .database = "db",
                            .label = label,
                            .state = state,
                            .finish_time = finish_time};
    Commit([&](auto& t) { t.PutLoad(record); });
    return record;
  }

  ScratchFolder folder;
  std::optional<Catalogs> catalogs;
};

TEST_F(EntriesTest, LogicalViewsShareTheNamesOfTables) {
  const TablePtr table = Create("t", TableKind::kMaterializedView);
  EXPECT_TRUE(Throws(kAlreadyExists, "db.t",
                     [&] { Commit([](auto& t) { t.CreateLogicalView("db", "t", ""); }); }));
  Commit([](auto& t) { t.CreateLogicalView("db", "v", "one"); });
  EXPECT_TRUE(Throws(kAlreadyExists, "db.v", [&] { Create("v"); }));
  EXPECT_TRUE(Throws(kUnsupported, "logical view", [&] { builtin().LoadTable("db", "v"); }));
  const int64_t id = builtin().Entry("db", "v").id;
  Commit([&](auto& t) {
    t.SetDefinition(id, "two");
    t.RenameTable(id, "db", "w");
  });
  for (int life = 0; life < 2; ++life, Reopen()) {
    EXPECT_FALSE(builtin().FindEntry("db", "v"));
    EXPECT_EQ(builtin().FindEntry(id)->definition, "two");
    EXPECT_EQ(builtin().Entry("db", "w").kind, TableKind::kLogicalView);
    EXPECT_EQ(builtin().LoadTable("db", "t")->kind, TableKind::kMaterializedView);
  }
  Commit([&](auto& t) {
    t.DropTable(id);
    t.CreateLogicalView("db", "w", "three");
  });
  EXPECT_GT(builtin().Entry("db", "w").id, id);
}

TEST_F(EntriesTest, OneDamagedTableDoesNotHideTheOthers) {
  const std::string damaged = Create("a")->metadata_location;
  const int64_t id = Create("b")->id;
  Commit([](auto& t) { t.CreateLogicalView("db", "v", ""); });
  storage::WriteFile(damaged, "{");
  Reopen();
  const std::vector<LoadedTable> tables = builtin().LoadAllTables();
  ASSERT_EQ(tables.size(), 2);
  EXPECT_TRUE(Throws(kCorrupt, "damaged", [&] { tables[0].Get(); }));
  EXPECT_EQ(builtin().PinnedTables(id), std::vector{tables[1].Get()});
}

TEST_F(EntriesTest, HoldsAreReplacedAndGoWithTheirHolder) {
  const int64_t table = Create("t")->id;
  const int64_t a = Create("a")->id;
  const int64_t b = Create("b")->id;
  Commit([&](auto& t) {
    t.SetHolds(a, {{table, 9}, {table, 5}, {table, 5}, {b, 1}});
    t.SetHolds(b, {{table, 5}});
  });
  EXPECT_EQ(builtin().HeldSnapshots(table), (Ids{5, 9}));
  Commit([&](auto& t) { t.SetHolds(a, {{table, 7}}); });
  for (int life = 0; life < 2; ++life, Reopen()) {
    EXPECT_EQ(builtin().HeldSnapshots(table), (Ids{5, 7}));
    EXPECT_EQ(builtin().HeldSnapshots(b), Ids{});
  }
  Commit([&](auto& t) { t.DropTable(a); });
  EXPECT_TRUE(
      Throws(kConflict, "dropped", [&] { Commit([&](auto& t) { t.SetHolds(a, {{table, 1}}); }); }));
  for (int life = 0; life < 2; ++life, Reopen()) EXPECT_EQ(builtin().HeldSnapshots(table), Ids{5});
}

TEST_F(EntriesTest, ListenersHearOfWhatIsCommittedUntilReleased) {
  std::vector<std::pair<CommitEvent::Type, std::string>> heard;
  Subscription subscription = catalogs->Listen([&](const CommitEvent& event) {
    EXPECT_EQ(builtin().FindEntry(event.id).has_value(), event.type != CommitEvent::Type::kDropped);
    heard.emplace_back(event.type, event.old_name + event.name);
  });
  const TablePtr table = Create("t");
  builtin().CommitTable(*table, iceberg::NextVersion(*table->metadata));
  EXPECT_TRUE(Throws(kConflict, "another commit", [&] {
    builtin().CommitTable(*table, iceberg::NextVersion(*table->metadata));
  }));
  Commit([&](auto& t) { t.RenameTable(table->id, "db", "u"); });
  Commit([&](auto& t) { t.SetDefinition(table->id, ""); });
  Commit([&](auto& t) { t.DropTable(table->id); });
  subscription.reset();
  Create("unheard");
  using enum CommitEvent::Type;
  EXPECT_EQ(heard, (decltype(heard){{kCreated, "t"},
                                    {kNewVersion, "t"},
                                    {kRenamed, "tu"},
                                    {kRedefined, "u"},
                                    {kDropped, "u"}}));
}

TEST_F(EntriesTest, LoadsOutliveARestartAndIdsAreNotReused) {
  const LoadRecord record{builtin().NewTransactionId(),
                          "db",
                          "t",
                          2,
                          "label",
                          "INSERT",
                          LoadState::kPrepared,
                          3,
                          4,
                          5,
                          6,
                          7,
                          8,
                          9,
                          10,
                          11,
                          "error",
                          "url",
                          std::string("a\0\xff", 3)};
  Commit([&](auto& t) { t.PutLoad(record); });
  const int64_t unrecorded = builtin().NewTransactionId();
  Reopen();
  EXPECT_EQ(builtin().FindLoad("db", "label"), record);
  EXPECT_EQ(builtin().FindLoad(record.transaction_id), record);
  EXPECT_EQ(builtin().UnfinishedLoads(), std::vector{record});
  EXPECT_FALSE(builtin().FindLoad("other", "label"));
  EXPECT_GT(builtin().NewTransactionId(), unrecorded);
}

TEST_F(EntriesTest, AUsedLabelRefusesTheWholeCommit) {
  const TablePtr table = Create("t");
  Put("l", LoadState::kCancelled);
  LoadRecord record = Put("l", LoadState::kFinished);
  Put("l", LoadState::kCancelled);
  EXPECT_EQ(builtin().FindLoad("db", "l"), record);
  record.transaction_id = builtin().NewTransactionId();
  EXPECT_TRUE(Throws(kAlreadyExists, "[l]", [&] {
    Commit([&](auto& t) {
      t.SwapTable(*table, iceberg::NextVersion(*table->metadata));
      t.PutLoad(record);
    });
  }));
  Reopen();
  EXPECT_EQ(builtin().LoadTable(table->id)->metadata_location, table->metadata_location);
}

TEST_F(EntriesTest, OnlyEndedLoadsExpire) {
  const LoadRecord old = Put("old", LoadState::kFinished, 10);
  const LoadRecord prepared = Put("prepared", LoadState::kPrepared);
  const LoadRecord recent = Put("recent", LoadState::kCancelled, 20);
  EXPECT_EQ(builtin().ExpireLoads(20), std::vector{old});
  EXPECT_EQ(builtin().Loads(), (std::vector{recent, prepared}));
  EXPECT_EQ(builtin().Loads(1), std::vector{recent});
  builtin().DropDatabase("db");
  EXPECT_TRUE(builtin().Loads().empty());
}

}  // namespace
}  // namespace freshet::catalog
