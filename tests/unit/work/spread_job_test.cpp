#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "base/random.h"
#include "storage/files.h"
#include "work/executor.h"
#include "work/remote/cluster_in_use.h"

namespace freshet::work {
namespace {

constexpr int64_t kGigabyte = int64_t{1} << 30;
using EndKind = AttemptEnd::Kind;

// Runs nothing. A test says how each attempt ends: as it is submitted, or later.
class ScriptedCluster : public Cluster {
 public:
  ClusterOptions options() const override { return settings; }
  std::vector<ClusterNode> Nodes() const override {
    const std::scoped_lock lock(mutex_);
    return nodes_;
  }
  void Connect(const std::stop_token&) override {
    if (!is_reachable) Fail(ErrorKind::kUnavailable, "nobody answers");
  }
  uint64_t Submit(const Assignment& assignment,
                  std::shared_ptr<AttemptListener> listener) override {
    std::unique_lock lock(mutex_);
    const uint64_t id = assignments.size();
    assignments.push_back(assignment);
    held_[id] = std::move(listener);
    std::optional<AttemptEnd> end = answer ? answer(assignment) : std::nullopt;
    lock.unlock();
    if (end) End(id, std::move(*end));
    return id;
  }
  void Cancel(uint64_t id) override { End(id, on_cancel); }

  void SetNodes(std::vector<ClusterNode> nodes) {
    const std::scoped_lock lock(mutex_);
    nodes_ = std::move(nodes);
  }
  void End(uint64_t id, AttemptEnd end) {
    std::unique_lock lock(mutex_);
    const auto entry = held_.extract(id);
    lock.unlock();
    if (entry) entry.mapped()->OnEnd(std::move(end));
  }
  size_t Held() const {
    const std::scoped_lock lock(mutex_);
    return held_.size();
  }

  ClusterOptions settings{.least_input_bytes = 1000, .unit_memory_bytes = kGigabyte};
  bool is_reachable = true;
  std::function<std::optional<AttemptEnd>(const Assignment&)> answer;
  AttemptEnd on_cancel{.kind = EndKind::kFailed, .error = Error(ErrorKind::kCancelled, "stopped")};
  std::vector<Assignment> assignments;

 private:
  mutable std::mutex mutex_;
  std::vector<ClusterNode> nodes_ = {{"a", 4, 16 * kGigabyte}, {"b", 4, 2 * kGigabyte}};
  std::map<uint64_t, std::shared_ptr<AttemptListener>> held_;
};

AttemptEnd DoneWith(const std::string& row) { return {.outcome = {.rows = {{row}}}, .node = "a"}; }

AttemptEnd Ended(EndKind kind, ErrorKind error, const std::string& message) {
  return {.kind = kind, .error = Error(error, message)};
}

bool Eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 6000 && !holds(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return holds();
}

std::string MessageOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

class SpreadJobTest : public testing::Test {
 protected:
  Executor& NewJob() {
    return executor_.emplace(budget_, local_.path(), Executor::Job{.stop = stop_.get_token()});
  }
  Executor& SpreadJob() {
    EXPECT_TRUE(NewJob().Place(1000));
    return *executor_;
  }
  // It writes to the warehouse, so it goes to the cluster.
  Piece Named(const std::string& name) const {
    return {[=, this] { return Unit{{.select = name}, ExchangeOutput{warehouse_.path()}}; }};
  }
  std::vector<std::string> SharedFolderNames() const {
    return storage::ListNames(warehouse_.path() + "/exchange");
  }

  const Scratch local_{testing::TempDir()}, warehouse_{testing::TempDir()};
  Budget budget_{int64_t{512} << 20, 2};
  ScriptedCluster cluster_;
  std::optional<ClusterInUse> in_use_{std::in_place, cluster_, "file://" + warehouse_.path()};
  std::stop_source stop_;
  std::optional<Executor> executor_;
};

TEST_F(SpreadJobTest, ASmallJobNeverAsksForTheClusterAndALargeOneFailsWithoutIt) {
  cluster_.is_reachable = false;
  Executor& job = NewJob();
  EXPECT_FALSE(job.Place(999));
  EXPECT_FALSE(TempFolder(job).is_shared());
  EXPECT_EQ(MessageOf([&] { job.Place(1000); }), "nobody answers");
  EXPECT_FALSE(job.is_spread());
}

TEST_F(SpreadJobTest, WorkersAreWhatBothCoresAndMemoryAllow) {
  EXPECT_EQ(SpreadJob().workers(), 4 + 2);
}

TEST_F(SpreadJobTest, TheLastWaveOfBatchesKeepsTheWorkersBusy) {
  const Executor& job = SpreadJob();
  const auto count_batches = [&](size_t files) {
    const auto file = std::make_shared<iceberg::DataFile>();
    file->record_count = job.rows_per_unit();
    const std::vector<scan::Input> inputs =
        scan::AsInputs(std::vector<iceberg::ScanTask>(files, {file}));
    return job.Batches(inputs).size();
  };
  EXPECT_EQ(count_batches(24), 24);
  EXPECT_EQ(count_batches(27), 30);
  EXPECT_EQ(count_batches(28), 28);
}

TEST_F(SpreadJobTest, OnlyWhatLiesInASharedFolderIsShared) {
  cluster_.settings.shared_folders = {"/mnt/lake"};
  const Executor& job = NewJob();
  for (const char* location : {"/mnt/lake", "file:///mnt/lake/a", "s3://b/k"}) {
    EXPECT_TRUE(job.IsShared(location)) << location;
  }
  for (const char* location : {"/mnt/lake2/a", "/mnt/lake/../a", "/mnt", "mnt/lake/a"}) {
    EXPECT_FALSE(job.IsShared(location)) << location;
  }
}

TEST_F(SpreadJobTest, AUnitThatReadsALocalTemporaryFileRunsHere) {
  Executor& job = NewJob();
  const TempFolder folder(job);
  const auto write = [&] { return Unit{{.select = "SELECT 7 x"}, ExchangeOutput{folder.path()}}; };
  const std::string path = job.Run({{write}}).files.at(0).path;
  ASSERT_TRUE(job.Place(1000));
  const std::string read =
      Format("SELECT x::BIGINT FROM read_parquet({}, hive_partitioning = false)",
             engine::FileList({path}));
  const Outcome outcome = job.Run({{[&] { return Unit{{.select = read}}; }}});
  EXPECT_EQ(std::get<int64_t>(outcome.rows.at(0).at(0)), 7);
  EXPECT_TRUE(cluster_.assignments.empty());
}

TEST_F(SpreadJobTest, EachPieceCountsOnceHoweverOftenItIsLost) {
  std::map<std::string, int> tries;
  cluster_.answer = [&](const Assignment& assignment) {
    const std::string& name = assignment.unit.query.select;
    if (tries[name]++ == std::stoi(name) % 6) return DoneWith(name);
    return Ended(EndKind::kLost, ErrorKind::kUnavailable, "gone");
  };
  std::vector<Piece> pieces;
  pieces.reserve(600);
  std::multiset<std::string> expected, found;
  for (int i = 0; i < 600; ++i) pieces.push_back(Named(*expected.insert(std::to_string(i))));
  for (const Row& row : SpreadJob().Run(pieces).rows) found.insert(std::get<std::string>(row[0]));
  EXPECT_EQ(found, expected);
  EXPECT_EQ(executor_->usage().remote.units, 600);
  EXPECT_EQ(executor_->usage().remote.units_lost, 1500);
  EXPECT_EQ(in_use_->Tally().queued, 0);
}

TEST_F(SpreadJobTest, APieceThatAlwaysLosesItsWorkerFailsWithTheCause) {
  cluster_.answer = [](auto&) { return Ended(EndKind::kLost, ErrorKind::kUnavailable, "crashed"); };
  EXPECT_EQ(MessageOf([&] { SpreadJob().Run({Named("x")}); }),
            "A unit lost its Ray worker 6 times. The last time: crashed");

  cluster_.answer = [](auto&) { return Ended(EndKind::kLost, ErrorKind::kDenied, "expired"); };
  EXPECT_EQ(MessageOf([&] { SpreadJob().Run({Named("x")}); }), "expired");
  EXPECT_EQ(executor_->usage().remote.units_lost, 0);
}

TEST_F(SpreadJobTest, APieceThatRunsOutOfMemoryIsSplitAndThenGivenTheLargestNode) {
  cluster_.answer = [](const Assignment& assignment) {
    if (assignment.memory_bytes > 8 * kGigabyte) return DoneWith(assignment.unit.query.select);
    return Ended(EndKind::kFailed, ErrorKind::kOutOfMemory, "full");
  };
  Piece whole = Named("whole");
  whole.split = [&] { return std::vector{Named("half"), Named("half")}; };
  EXPECT_EQ(SpreadJob().Run({whole}).rows, std::vector<Row>(2, {std::string("half")}));
  EXPECT_EQ(cluster_.assignments.size(), 5);
  EXPECT_LE(cluster_.assignments.back().memory_bytes, 16 * kGigabyte);

  cluster_.answer = [](auto&) { return Ended(EndKind::kFailed, ErrorKind::kOutOfMemory, "full"); };
  EXPECT_EQ(MessageOf([&] { executor_->Run({Named("x")}); }),
            "full. The work cannot be split further to fit the 14.4 GB that the largest Ray node "
            "can give.");
}

TEST_F(SpreadJobTest, AnEmptyClusterSeesADemandThatGrowsWithIt) {
  cluster_.SetNodes({});
  Executor& job = SpreadJob();
  std::atomic<size_t> built = 0;
  const Piece piece{[&] {
    ++built;
    return Named("x").unit();
  }};
  auto run = std::async([&] { return MessageOf([&] { job.Run(std::vector(1000, piece)); }); });
  EXPECT_TRUE(Eventually([&] { return cluster_.Held() == 32; }));
  cluster_.SetNodes({{"a", 10, 100 * kGigabyte}});
  EXPECT_TRUE(Eventually([&] { return cluster_.Held() == 62; }));
  stop_.request_stop();
  EXPECT_NE(run.get(), "no error");
  EXPECT_EQ(built, 62);
  EXPECT_EQ(cluster_.Held(), 0);
}

TEST_F(SpreadJobTest, UnitsThatNeverStartFailNamingWhatTheyNeed) {
  cluster_.settings.queue_timeout = std::chrono::seconds(1);
  cluster_.settings.unit_memory_bytes = 32 * kGigabyte;
  EXPECT_EQ(MessageOf([&] { SpreadJob().Run({Named("x")}); }),
            "Ray started no unit within the ray_queue_timeout of 1 s. They waited for a Ray "
            "node with 1 core and 32.0 GB free, while none is that large");
}

TEST_F(SpreadJobTest, AFailedRoundRemovesTheFilesOfAnAttemptThatFinishedAsItWasCancelled) {
  const std::string path = warehouse_.path() + "/late.parquet";
  storage::WriteFile(path, "rows");
  cluster_.on_cancel = {.outcome = {.files = {{.path = path}}}};
  Executor& job = SpreadJob();
  auto run = std::async([&] { return MessageOf([&] { job.Run({Named("x"), Named("y")}); }); });
  EXPECT_TRUE(Eventually([&] { return cluster_.Held() == 2; }));
  cluster_.End(0, Ended(EndKind::kFailed, ErrorKind::kOverflow, "too big"));
  EXPECT_EQ(run.get(), "too big");
  EXPECT_FALSE(storage::Exists(path));
}

TEST_F(SpreadJobTest, ALimitOnRowsCountsThoseOfUnitsUnderWay) {
  const WorkloadScope scope(
      std::make_shared<Workload>(WorkTerms{.scanned_rows = {150, "the limit of the test"}}));
  const Piece piece{[&] {
    Unit unit = Named("x").unit();
    unit.query.input_rows = 100;
    return unit;
  }};
  EXPECT_TRUE(MessageOf([&] { SpreadJob().Run({piece, piece}); }).contains("limit of the test"));
  EXPECT_EQ(cluster_.assignments.size(), 1);
}

TEST_F(SpreadJobTest, WhatALostWorkerWritesAfterTheJobIsSwept) {
  cluster_.answer = [&](auto&) {
    const bool is_first = cluster_.assignments.size() == 1;
    return is_first ? Ended(EndKind::kLost, ErrorKind::kUnavailable, "gone") : DoneWith("x");
  };
  const std::string folder = TempFolder(SpreadJob()).path();
  executor_->Run({Named("x")});
  EXPECT_TRUE(storage::Exists(cluster_.assignments.at(0).marker));
  executor_.reset();
  EXPECT_TRUE(SharedFolderNames().empty());
  storage::WriteFile(folder + "/stray.parquet", "rows");
  EXPECT_TRUE(Eventually([&] { return SharedFolderNames().empty(); }));
}

TEST_F(SpreadJobTest, AStartSweepsWhatACrashLeftAndNothingElse) {
  in_use_.reset();
  const std::string root = warehouse_.path() + "/exchange/", left = root + RandomUuid();
  storage::WriteFile(left + "/a/b.parquet", "rows");
  // A user's and another engine's. They sort first, so the sweep has passed them when `left` goes.
  const std::array foreign{root + "0-notes/a", root + "00000000-0000-4000-8000-000000000000/a"};
  for (const std::string& file : foreign) storage::WriteFile(file, "text");
  in_use_.emplace(cluster_, warehouse_.path());
  const TempFolder live(SpreadJob());
  EXPECT_TRUE(Eventually([&] { return !storage::Exists(left); }));
  EXPECT_TRUE(storage::Exists(live.path()));
  for (const std::string& file : foreign) EXPECT_TRUE(storage::Exists(file)) << file;
}

}  // namespace
}  // namespace freshet::work
