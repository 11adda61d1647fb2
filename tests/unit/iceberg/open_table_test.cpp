#include "iceberg/open_table.h"

#include <gtest/gtest.h>

#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

class OpenTableTest : public testing::Test {
 protected:
  void Put(const std::string& name, const std::string& bytes = "") {
    storage::WriteFile(metadata_folder + name, bytes);
  }

  std::string Current() {
    const std::optional<std::string> file = FindCurrentMetadata(table_folder);
    return file ? file->substr(metadata_folder.size()) : "none";
  }

  TableMetadata OpenMoved(const std::string& location, const std::string& manifest_list) {
    TableMetadata table = NewTable(location, {.fields = {{1, "x"}}}, {}, {}, 1);
    table.snapshots.push_back({.id = 70, .manifest_list = manifest_list});
    Put("list.avro");
    Put("v1.metadata.json", SerializeMetadata(table));
    return OpenTable(table_folder, true);
  }

  storage::TemporaryFolder folder;
  const std::string table_folder = folder.path() + "/db/t";
  const std::string metadata_folder = table_folder + "/metadata/";
};

TEST_F(OpenTableTest, FindsTheNewestVersionWhateverTheHint) {
  EXPECT_EQ(Current(), "none");
  Put("00011-uncommitted.metadata.json");
  EXPECT_EQ(Current(), "none");
  EXPECT_TRUE(Fails(ErrorKind::kMissingFile, table_folder, [&] { OpenTable(table_folder); }));
  for (const char* name : {"v8.metadata.json", "v9.metadata.json.gz", "v10.gz.metadata.json",
                           "v11.metadata.json.tmp", "v", "v.metadata.json"}) {
    Put(name);
  }
  EXPECT_EQ(Current(), "v10.gz.metadata.json");
  for (const char* hint : {"", "8\n", "v8", "2", "10", "99", "-1", "junk", "9223372036854775807"}) {
    Put("version-hint.text", hint);
    EXPECT_EQ(Current(), "v10.gz.metadata.json") << hint;
  }
  Put("version-hint.text", "00011-uncommitted");
  EXPECT_EQ(Current(), "00011-uncommitted.metadata.json");
}

TEST_F(OpenTableTest, FindsFilesThatMovedAlong) {
  const TableMetadata table = OpenMoved("s3://b/w/db/t", "s3://b/w/db/t/metadata/list.avro");
  EXPECT_EQ(table.Locate("s3a://b/w/db/t/data/f"), table_folder + "/data/f");
  EXPECT_EQ(table.Locate("s3://b/w/imported/f"), folder.path() + "/imported/f");
  EXPECT_EQ(table.Locate("s3://b/w2/f"), "s3://b/w2/f");
  EXPECT_EQ(OpenTable(table_folder).Locate("s3://b/w/db/t/data/f"), "s3://b/w/db/t/data/f");
}

TEST_F(OpenTableTest, PrefersThePathsToTheLocation) {
  EXPECT_EQ(OpenMoved("gs://b/x", "old/metadata/list.avro").Locate("./old/f"), table_folder + "/f");
  EXPECT_EQ(OpenMoved("./t", "t/metadata/list.avro").Locate("t/f"), table_folder + "/f");
  EXPECT_EQ(OpenMoved("file:/x", "/x/lists/l.avro").Locate("/x/lists/l.avro"),
            table_folder + "/lists/l.avro");
  EXPECT_EQ(OpenMoved(table_folder, metadata_folder + "list.avro").Locate(table_folder + "/f"),
            table_folder + "/f");
}

}  // namespace
}  // namespace freshet::iceberg
