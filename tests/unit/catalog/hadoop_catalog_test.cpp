#include "catalog/definition.h"
#include "catalog/fixtures.h"

namespace freshet::catalog {
namespace {

using enum ErrorKind;
using Names = std::vector<std::string>;

std::shared_ptr<Catalog> Make(Properties properties) {
  properties.insert({{"type", "iceberg"}, {"iceberg.catalog.type", "hadoop"}});
  return MakeCatalog({.name = "lake", .properties = properties});
}

class HadoopCatalogTest : public testing::Test {
 protected:
  void Write(const std::string& table, int version, const std::string& mark) {
    const iceberg::Schema schema{.fields = {{.id = 1, .name = "x"}}};
    storage::WriteFile(
        Format("{}/{}/metadata/v{}.metadata.json", folder.path, table, version),
        iceberg::SerializeMetadata(iceberg::NewTable("/t", schema, {}, {{"mark", mark}}, 1)));
  }

  std::string Mark(const std::string& database, const std::string& name) {
    return catalog->LoadTable(database, name)->metadata->properties.at("mark");
  }

  ScratchFolder folder;
  std::shared_ptr<Catalog> catalog = Make({{"iceberg.catalog.warehouse", "file://" + folder.path}});
};

TEST_F(HadoopCatalogTest, ListsFolders) {
  for (const char* table : {"db/t", "db/data2", "db/inner/u", "sales.db/v"}) Write(table, 1, table);
  storage::WriteFile(folder.path + "/db/notes.txt", "");
  EXPECT_EQ(catalog->ListDatabases(), (Names{"db", "db.inner", "sales.db"}));
  EXPECT_EQ(catalog->ListTables("db"), (Names{"data2", "t"}));
  EXPECT_EQ(Mark("db.inner", "u"), "db/inner/u");
  EXPECT_EQ(Mark("sales.db", "v"), "sales.db/v");
  EXPECT_TRUE(Throws(kUnknownTable, "'data2'", [&] { Mark("db", "data3"); }));
  EXPECT_TRUE(Throws(kUnknownTable, "inner/u", [&] { Mark("db", "inner/u"); }));
  EXPECT_TRUE(Throws(kUnknownDatabase, "..", [&] { catalog->ListTables(".."); }));
}

TEST_F(HadoopCatalogTest, IsNeverStale) {
  Write("db/t", 1, "first");
  storage::WriteFile(folder.path + "/db/t/metadata/version-hint.text", "1");
  const TablePtr first = catalog->LoadTable("db", "t");
  EXPECT_EQ(catalog->LoadTable("db", "t"), first);
  Write("db/t", 2, "later");
  EXPECT_EQ(Mark("db", "t"), "later");
  Write("db/t", 2, "again");
  EXPECT_EQ(Mark("db", "t"), "again");
  storage::WriteFile(folder.path + "/db/t/metadata/v3.metadata.json", "{");
  EXPECT_TRUE(Throws(kCorrupt, "v3.metadata.json", [&] { Mark("db", "t"); }));
}

TEST(HadoopCatalog, ChecksItsWarehouse) {
  const std::string key = "iceberg.catalog.warehouse";
  EXPECT_TRUE(Throws(kInvalid, key, [&] { Make({}); }));
  EXPECT_TRUE(Throws(kInvalid, "absolute", [&] { Make({{key, "lake"}}); }));
  EXPECT_TRUE(Throws(kUnsupported, "'gs'", [&] { Make({{key, "gs://bucket/lake"}}); }));
  EXPECT_TRUE(Throws(kInvalid, "uri", [&] { Make({{key, "/w"}, {"iceberg.catalog.uri", "x"}}); }));
  const ScratchFolder folder;
  const std::string missing = folder.path + "/missing";
  EXPECT_TRUE(Throws(kMissingFile, missing, [&] { Make({{key, missing}})->ListDatabases(); }));
}

}  // namespace
}  // namespace freshet::catalog
