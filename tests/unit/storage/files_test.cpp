#include "storage/files.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "storage/directory_lock.h"
#include "storage/fails.h"
#include "storage/temporary_folder.h"

namespace freshet::storage {
namespace {

using Locations = std::vector<std::string>;

TEST(Files, LocationsBecomePathsWithoutDecoding) {
  EXPECT_EQ(LocalPath("file:///a/t=1%3A2"), "/a/t=1%3A2");
  EXPECT_EQ(LocalPath("file:/a"), "/a");
  EXPECT_EQ(LocalPath("/a:/b"), "/a:/b");
  EXPECT_EQ(LocalPath("a/b"), "a/b");
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "'s3a'", [] { LocalPath("s3a://bucket/key"); }));
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "host", [] { LocalPath("file://host/a"); }));
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "empty", [] { LocalPath(""); }));
}

TEST(Files, WritesReadsListsAndRemoves) {
  const TemporaryFolder folder;
  const std::string root = "file://" + folder.path();
  const std::string large(200'000, 'x');
  WriteFile(root + "/a/b/one", "old");
  WriteFile(root + "/a/b/one", large);
  WriteFile(root + "/two", "");
  EXPECT_EQ(ReadFile(folder / "a/b/one"), large);
  EXPECT_EQ(FileSize(root + "/a/b/one"), 200'000);
  EXPECT_EQ(ListFiles(root + "/"), (Locations{root + "/a/b/one", root + "/two"}));

  Remove(root + "/two");
  Remove(root + "/two");
  EXPECT_FALSE(Exists(root + "/two"));
  EXPECT_TRUE(Exists(root + "/a"));
  RemoveTree(root + "/a");
  EXPECT_FALSE(Exists(root + "/a"));
  EXPECT_EQ(ListFiles(root + "/a"), Locations{});
}

TEST(Files, ErrorsNameThePath) {
  const TemporaryFolder folder;
  WriteFile(folder / "file", "x");
  EXPECT_TRUE(Fails(ErrorKind::kMissingFile, folder / "no", [&] { ReadFile(folder / "no"); }));
  EXPECT_TRUE(Fails(ErrorKind::kIo, folder.path(), [&] { ReadFile(folder.path()); }));
  EXPECT_TRUE(Fails(ErrorKind::kIo, folder / "file", [&] { WriteFile(folder / "file/a", ""); }));
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  WriteFile(folder / "a", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10, usual.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto failed =
      Fails(ErrorKind::kIo, folder / "a", [&] { WriteFile(folder / "a", std::string(99, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_TRUE(failed);
  EXPECT_EQ(ListFiles(folder.path()), Locations{folder / "a"});
  EXPECT_EQ(ReadFile(folder / "a"), "old");
}

TEST(Files, PublishMovesWithinAndAcrossFileSystems) {
  const TemporaryFolder folder;
  Locations drafts{folder / "draft"};
  if (access("/dev/shm", W_OK) == 0) drafts.push_back("/dev/shm/freshet-" + RandomUuid());
  for (const std::string& draft : drafts) {
    const std::string content = draft + std::string(100'000, 'x');
    WriteFile(draft, content);
    Publish(draft, "file:" + folder / "new/file");
    EXPECT_FALSE(Exists(draft));
    EXPECT_EQ(ReadFile(folder / "new/file"), content);
  }
}

TEST(DirectoryLock, HasOneOwnerAtATime) {
  const TemporaryFolder folder;
  const auto lock = [&] { const DirectoryLock second(folder / "data"); };
  {
    const DirectoryLock first(folder / "data");
    EXPECT_TRUE(Fails(ErrorKind::kConflict, folder / "data", lock));
    EXPECT_TRUE(Fails(ErrorKind::kConflict, Format("pid {}", getpid()), lock));
  }
  EXPECT_NO_THROW(lock());
}

}  // namespace
}  // namespace freshet::storage
