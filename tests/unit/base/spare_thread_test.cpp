#include "base/spare_thread.h"

#include <gtest/gtest.h>

#include <latch>
#include <memory>
#include <vector>

#include "base/thread_priority.h"

namespace freshet {
namespace {

void RunAndWait(std::function<void()> work) { const SpareThread thread(std::move(work)); }

thread_local int errands_of_thread = 0;

TEST(SpareThread, TheLastThreadDoesTheNextWork) {
  int first = 0, second = 0;
  RunAndWait([&] { first = ++errands_of_thread; });
  RunAndWait([&] { second = ++errands_of_thread; });
  EXPECT_EQ(second, first + 1);
}

TEST(SpareThread, OneWithLowPriorityIsNotKept) {
  bool is_low = true;
  RunAndWait([] { LowerThreadPriority(); });
  RunAndWait([&] { is_low = HasLowThreadPriority(); });
  EXPECT_FALSE(is_low);
}

TEST(SpareThread, AllRunAtOnceAndLetGoOfTheirWork) {
  constexpr int kThreads = 8;
  const auto meeting = std::make_shared<std::latch>(kThreads);
  for (std::vector<SpareThread> threads; threads.size() < kThreads;) {
    threads.emplace_back([meeting] { meeting->arrive_and_wait(); });
  }
  EXPECT_EQ(meeting.use_count(), 1);
}

}  // namespace
}  // namespace freshet
