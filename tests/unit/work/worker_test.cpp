#include "work/remote/worker.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include "base/fault_folder.h"
#include "base/uuid_seed.h"
#include "storage/fails.h"
#include "storage/temporary_folder.h"
#include "work/remote/frames.h"
#include "work/remote/wire.h"
#include "work/remote/worker_folder.h"

namespace freshet::work {
namespace {

constexpr const char* kEndless = "SELECT sum(i) FROM range(1000000000000000) t(i)";

// A worker on a thread of this process, behind real pipes.
class WorkerTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(pipe(input_.data()), 0);
    ASSERT_EQ(pipe(output_.data()), 0);
    storage::WriteFile(marker_, "");
    storage::CreateFolder(out_);
    worker_ = std::jthread([this] { ServeUnits(input_[0], output_[1], folder_ / "spill"); });
    ASSERT_EQ(ReadFrame(output_[0]).value().payload, WireVersion());
  }

  void TearDown() override {
    HangUp();
    for (const int end : {input_[0], output_[0], output_[1]}) close(end);
    EXPECT_TRUE(storage::ListNames(folder_ / "spill").empty());
    SetFaultFolder("");
    SetUuidSeed(seed_);
  }

  void HangUp() {
    if (!worker_.joinable()) return;
    close(input_[1]);
    worker_.join();
  }

  std::string Encoded(Unit unit, int64_t memory_bytes = int64_t{512} << 20) {
    return EncodeAssignment(
        {.unit = std::move(unit), .memory_bytes = memory_bytes, .marker = marker_}, lender_);
  }
  void Send(const std::string& bytes) const {
    ASSERT_EQ(write(input_[1], bytes.data(), bytes.size()), std::ssize(bytes));
  }
  Frame Receive() const { return ReadFrame(output_[0]).value(); }

  AttemptEnd AwaitEnd() {
    Frame frame = Receive();
    while (frame.kind == kProgressFrame) frame = Receive();
    return DecodeEnd(frame.payload, lender_);
  }
  testing::AssertionResult EndsIn(ErrorKind kind, std::string_view text) {
    return Fails(kind, text, [&] {
      if (const AttemptEnd end = AwaitEnd(); end.error) throw Error(*end.error);
    });
  }

  Unit Writing() const { return {{.select = "SELECT * FROM range(10)"}, ExchangeOutput{out_}}; }

  // Returns once the unit has written its file.
  void PauseBeforeReply() {
    SetFaultFolder(folder_.path());
    storage::WriteFile(pause_, "pause");
    Send(Encoded(Writing()));
    while (!storage::Exists(pause_ + ".reached")) usleep(1000);
    ASSERT_EQ(storage::ListNames(out_).size(), 1);
  }

  const storage::TemporaryFolder folder_;
  const std::string marker_ = folder_ / "marker", out_ = folder_ / "out";
  const std::string pause_ = folder_ / "worker.before_reply";
  const uint32_t seed_ = UuidSeed();
  std::array<int, 2> input_{}, output_{};
  Lender lender_;
  std::jthread worker_;
};

TEST_F(WorkerTest, ItGoesOnAfterAnError) {
  Send(Encoded({{.select = "SELECT len(list(md5(i::VARCHAR))) FROM range(40000000) t(i)"}},
               int64_t{300} << 20));
  EXPECT_TRUE(EndsIn(ErrorKind::kOutOfMemory, "memory"));
  Send(Encoded({{.select = "SELECT 1"}}, 1 << 20));
  EXPECT_TRUE(EndsIn(ErrorKind::kInvalid, "for each unit on a worker"));
  WriteFrame(input_[1], kTaskFrame, "9.9.9+0\n");
  EXPECT_TRUE(EndsIn(ErrorKind::kUnsupported, "9.9.9+0"));

  Send(Encoded({{.select = "SELECT count(*) FROM range(1234)"}}));
  const AttemptEnd end = AwaitEnd();
  EXPECT_EQ(std::get<int64_t>(end.outcome.rows.at(0).at(0)), 1234);
  EXPECT_EQ(end.steps.at(0).rows, 1);
  EXPECT_GT(end.cpu_micros, 0);
  EXPECT_GT(end.peak_resident_bytes, 0);
}

TEST_F(WorkerTest, FilesAreNamedAsTheirServerWouldNameThem) {
  SeedUuids("the server's warehouse");
  const std::string task = Encoded(Writing());
  SeedUuids("another");
  Send(task);
  const std::string path = AwaitEnd().outcome.files.at(0).path;
  SeedUuids("the server's warehouse");
  EXPECT_EQ(MakerOfUuid(path.substr(out_.size())), UuidMaker::kFreshet);
}

TEST_F(WorkerTest, ARunningUnitShowsItsProfileAndStopsAtTheEndOfItsInput) {
  Send(Encoded({{.select = kEndless}}));
  AttemptProgress progress;
  while (progress.steps.empty()) progress = DecodeProgress(Receive().payload);
  EXPECT_EQ(progress.steps[0].running, 1);
  HangUp();
  EXPECT_TRUE(EndsIn(ErrorKind::kCancelled, ""));
}

TEST_F(WorkerTest, ItRefusesToWriteWhereItDoesNotSeeTheJob) {
  storage::Remove(marker_);
  Send(Encoded(Writing()));
  EXPECT_TRUE(EndsIn(ErrorKind::kUnavailable, "not shared by all nodes"));
  EXPECT_TRUE(storage::ListNames(out_).empty());
}

TEST_F(WorkerTest, AUnitThatOutlivesItsJobRemovesItsFiles) {
  PauseBeforeReply();
  storage::Remove(marker_);
  storage::Remove(pause_);
  EXPECT_TRUE(EndsIn(ErrorKind::kUnavailable, "the job is over"));
  EXPECT_TRUE(storage::ListNames(out_).empty());
}

TEST_F(WorkerTest, AUnitWhoseReportNobodyTakesRemovesItsFiles) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  PauseBeforeReply();
  close(std::exchange(output_[0], -1));
  storage::Remove(pause_);
  while (!storage::ListNames(out_).empty()) usleep(1000);
  HangUp();
  std::signal(SIGPIPE, before);
}

TEST(WorkerFolder, OnlyThoseOfDeadWorkersAreRemoved) {
  const storage::TemporaryFolder parent;
  const WorkerFolder living(parent.path());
  const std::string dead = parent / ("freshet-unit-" + RandomUuid());
  const std::string foreign = parent / "freshet-unit-notes";
  for (const std::string& folder : {dead, foreign}) storage::WriteFile(folder + "/file", "x");
  const WorkerFolder next(parent.path());
  EXPECT_FALSE(storage::Exists(dead));
  EXPECT_TRUE(storage::Exists(foreign));
  EXPECT_TRUE(storage::Exists(living.path()));
}

}  // namespace
}  // namespace freshet::work
