#include "iceberg/deletion_vector.h"

#include <gtest/gtest.h>

#include "iceberg/bytes.h"
#include "iceberg/foreign_table.h"

namespace freshet::iceberg {
namespace {

// The positions 1, 3 and 5.
const std::string kBitmap =
    "010000000000000000000000"
    "3a300000010000000000020010000000010003000500";
const std::string kFile = *FromHex(
    "50464131"
    "00000026d1d33964" +
    kBitmap + "5a9e5d39");

class DeletionVectorTest : public testing::Test {
 protected:
  std::string Read(const std::string& bytes, const DataFile& vector = Vector("v", 4, "a")) {
    storage::WriteFile(path, bytes);
    return ReadDeletionVector(vector, path);
  }

  storage::TemporaryFolder folder;
  const std::string path = storage::Child(folder.path(), "vectors");
};

TEST_F(DeletionVectorTest, NeedsNoFooter) {
  EXPECT_EQ(ToHex(Read(kFile)), kBitmap);
  EXPECT_EQ(ToHex(Read(kFile + "more")), kBitmap);
}

TEST_F(DeletionVectorTest, EveryCutAndEveryChangedByteNamesTheFile) {
  for (size_t i = 4; i < kFile.size(); ++i) {
    std::string changed = kFile;
    changed[i] ^= 1;
    EXPECT_TRUE(Fails(ErrorKind::kCorrupt, path, [&] { Read(changed); })) << i;
    EXPECT_TRUE(Fails(ErrorKind::kCorrupt, path, [&] { Read(kFile.substr(0, i)); })) << i;
  }
}

TEST_F(DeletionVectorTest, RefusesAbsurdExtents) {
  for (const int64_t number : {int64_t{-1}, int64_t{0}, INT64_MAX}) {
    DataFile vector = Vector("v", 4, "a");
    vector.content_size = number;
    EXPECT_TRUE(Fails(ErrorKind::kCorrupt, path, [&] { Read(kFile, vector); }));
    EXPECT_TRUE(Fails(ErrorKind::kCorrupt, path, [&] { Read(kFile, Vector("v", number, "a")); }));
  }
}

}  // namespace
}  // namespace freshet::iceberg
