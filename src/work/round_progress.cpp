#include "work/round_progress.h"

#include <algorithm>

namespace freshet::work {

RoundProgress::Part::Part(RoundProgress& round, double share) : round_(round), share_(share) {
  if (!round_.is_watched_) return;
  meter_.emplace();
  const std::scoped_lock lock(round_.mutex_);
  round_.running_.push_back(this);
}

RoundProgress::Part::~Part() {
  const std::scoped_lock lock(round_.mutex_);
  std::erase(round_.running_, this);
}

void RoundProgress::Part::Finish() {
  const std::scoped_lock lock(round_.mutex_);
  std::erase(round_.running_, this);
  round_.done_ += share_;
}

void RoundProgress::AddDone(double share) {
  const std::scoped_lock lock(mutex_);
  done_ += share;
}

std::optional<double> RoundProgress::Read() {
  const std::scoped_lock lock(mutex_);
  double done = done_;
  for (Part* part : running_) {
    part->reached_ = part->meter_->Read().value_or(part->reached_);
    done += part->share_ * part->reached_;
  }
  return done > 0 ? std::optional(done) : std::nullopt;
}

}  // namespace freshet::work
