#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "base/activity.h"
#include "base/profile.h"
#include "work/executor.h"
#include "work/remote/flights.h"
#include "work/round_progress.h"

namespace freshet::work {

// One call of Executor::Run. Its threads take pieces from a queue and build their units. They run
// a unit themselves, or send it to the cluster and go on to the next, and later take in its end.
// What only a spread job needs is in remote/round_on_cluster.cpp.
class Round {
 public:
  Round(Executor& executor, std::vector<Piece> pieces, double share);

  Outcome Run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Attempt {
    Piece piece;
    double share = 0;  // Of this round.
    int splits = 0;
    bool has_small_chunks = false;
    bool has_had_full_disk = false;
    bool needs_whole_lease = false;
    int losses = 0;
  };

  // An attempt that has ended on the cluster.
  struct Landing {
    Attempt attempt;
    int64_t input_rows = 0, memory_bytes = 0;
    AttemptEnd end;
  };

  // REQUIRES, for these: the lock.
  bool IsOver() const;
  bool HasWork() const;
  void SetError(std::exception_ptr error);
  void SampleSpill();
  void Accept(const Attempt& attempt, Outcome outcome);

  void Supervise();
  void Work();
  void Start(const Attempt& attempt);
  void RunHere(const Attempt& attempt, const Unit& unit, bool& is_reduced);
  int64_t InputBytes(const Attempt& attempt, const Unit& unit);
  Lease LeaseFor(const Attempt& attempt, const Unit& unit);
  // `limit` completes "It does not fit ...".
  void Requeue(const Attempt& failed, const Error& error, const std::string& limit);

  void SuperviseSpread();
  void WatchCluster(Waiting& waiting);
  void ShowWait(Waiting& waiting, const std::string& reason);
  void StartSpread(const Attempt& attempt, Unit unit, bool& is_reduced);
  void Submit(const Attempt& attempt, Unit unit);
  void TakeIn(Landing landing);
  void CountRemote(const Landing& landing);
  void SendAgain(Attempt attempt, const AttemptEnd& end);

  Executor& executor_;
  const double share_;  // Of the job.
  ProfilePlace place_ = ProfilePlace::OfThisThread();
  RoundProgress progress_;
  std::stop_source abort_;

  std::mutex mutex_;  // Also guards the executor's usage and progress.
  std::condition_variable changed_;
  std::deque<Attempt> queue_;
  int running_ = 0;  // Threads that are busy.
  Clock::time_point next_sample_;
  std::exception_ptr error_;
  Outcome outcome_;

  // Only if the job is spread.
  Flights* flights_ = nullptr;
  int running_here_ = 0;  // There are more threads than may run units.
  int window_ = INT32_MAX;
  int away_ = 0;  // Sent, and not yet taken from `landings_`.
  int64_t rows_away_ = 0;
  std::deque<Landing> landings_;
  Clock::time_point next_watch_;
  std::string wait_;
  std::atomic_flag has_logged_loss_;
};

}  // namespace freshet::work
