#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "base/progress.h"

namespace freshet::work {

// How far a list of units is: those that are done, and what the running ones say of themselves.
// Thread-safe.
class RoundProgress {
 public:
  // One attempt at a unit, made and ended on the thread that runs it.
  class Part {
   public:
    Part(RoundProgress& round, double share);
    Part(const Part&) = delete;
    Part& operator=(const Part&) = delete;
    ~Part();

    // Its whole share counts from now on. Without this, none of it does once the part is gone.
    void Finish();

   private:
    friend class RoundProgress;

    RoundProgress& round_;
    const double share_;
    std::optional<ProgressMeter> meter_;
    double reached_ = 0;  // A unit's meter is silent between its statements.
  };

  // For a unit that ran elsewhere.
  void AddDone(double share);

  // Nothing until some work is known to be done.
  std::optional<double> Read();

 private:
  const bool is_watched_ = ProgressMeter::IsListening();
  std::mutex mutex_;
  std::vector<Part*> running_;
  double done_ = 0;
};

}  // namespace freshet::work
