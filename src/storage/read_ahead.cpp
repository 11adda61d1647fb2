#include "storage/read_ahead.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "storage/cache/cached_objects.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/remote_input.h"
#include "storage/waiting.h"

namespace freshet::storage {
namespace {

using cache::kPieceBytes;

// Fetching a gap of this size costs less than another request.
constexpr int64_t kWidestGap = 128 << 10;
constexpr int64_t kMemoryPerThread = 20 * kPieceBytes;
// A query may skip stripes or end early, so the lead grows only as it reads.
constexpr int64_t kFirstLeadBytes = 4 * kPieceBytes;

// Long ranges are cut, and short ones joined. The start of each range is needed before the middle
// of any.
std::vector<ByteRange> PiecesOf(const Stripe& stripe) {
  std::vector<std::pair<double, ByteRange>> pieces;  // With how far into their range they start.
  for (const ByteRange& range : stripe.ranges) {
    if (!pieces.empty()) {
      auto& [progress, last] = pieces.back();
      if (progress == 0 && range.begin >= last.end && range.begin - last.end <= kWidestGap &&
          range.end - last.begin <= kPieceBytes) {
        last.end = range.end;
        continue;
      }
    }
    for (int64_t begin = range.begin; begin < range.end; begin += kPieceBytes) {
      pieces.emplace_back(
          static_cast<double>(begin - range.begin) / static_cast<double>(range.size()),
          ByteRange{begin, std::min(begin + kPieceBytes, range.end)});
    }
  }
  std::ranges::stable_sort(pieces, {}, &std::pair<double, ByteRange>::first);
  std::vector<ByteRange> ranges;
  ranges.reserve(pieces.size());
  for (const auto& [progress, range] : pieces) ranges.push_back(range);
  return ranges;
}

}  // namespace

void ReadAhead::Expect(const ReadPlan& plan, int64_t memory_bytes) {
  const std::scoped_lock lock(mutex_);
  most_threads_ = std::clamp<int64_t>(memory_bytes / kMemoryPerThread, 2, 16);
  for (const Stripe& stripe : plan) {
    auto& [location, places] = *places_.try_emplace(stripe.location).first;
    for (const ByteRange& range : PiecesOf(stripe)) {
      places.emplace(range.begin, pieces_.size());
      pieces_.push_back({&location, range});
    }
  }
}

std::unique_ptr<InputFile> ReadAhead::Open(const std::string& location) {
  return cache::OpenInput(VersionOf(location));
}

void ReadAhead::Reach(const std::string& location, int64_t offset) {
  std::vector<ByteRange> reached;  // Several if the plan passes through the file more than once.
  {
    const std::scoped_lock lock(mutex_);
    const auto file = places_.find(location);
    if (file == places_.end()) return;
    const auto end = file->second.upper_bound(offset);
    for (auto place = file->second.upper_bound(offset - kPieceBytes); place != end; ++place) {
      Piece& piece = pieces_[place->second];
      if (!piece.range.Contains(offset) || std::exchange(piece.is_reached, true)) continue;
      piece.is_considered = true;
      reached.push_back(piece.range);
      reached_bytes_ += piece.range.size();
      QueueAfter(place->second);
    }
  }
  for (const ByteRange& range : reached) {
    if (cache::Lacks(location, range)) cache::FetchToDisk(*VersionOf(location), range);
  }
}

cache::VersionPtr ReadAhead::VersionOf(const std::string& location) {
  std::unique_lock lock(mutex_);
  if (const auto found = versions_.find(location); found != versions_.end()) return found->second;
  lock.unlock();
  const cache::VersionPtr version = cache::OpenVersion(location);
  lock.lock();
  return versions_.try_emplace(location, version).first->second;
}

void ReadAhead::QueueAfter(size_t reached) {
  int64_t lead = std::min({kFirstLeadBytes + reached_bytes_,
                           2 * static_cast<int64_t>(most_threads_) * kPieceBytes,
                           cache::DiskCache::Get().capacity() / 4});
  const size_t end = std::min(reached + 1 + 4 * most_threads_, pieces_.size());
  for (size_t i = reached + 1; i < end && !has_failed_; ++i) {
    Piece& piece = pieces_[i];
    lead -= piece.range.size();
    if (lead < 0) break;
    if (std::exchange(piece.is_considered, true)) continue;
    if (!cache::Lacks(*piece.location, piece.range)) continue;
    queue_.push_back(piece);
    queued_.notify_one();
    if (queue_.size() > idle_threads_ && threads_.size() < most_threads_) {
      ++idle_threads_;
      threads_.emplace_back(std::bind_front(&ReadAhead::Work, this));
    }
  }
}

void ReadAhead::Work(const std::stop_token& stop) {
  const StopScope scope(stop);
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const Piece piece = queue_.front();
    queue_.pop_front();
    --idle_threads_;
    lock.unlock();
    bool has_failed = false;
    try {
      cache::FetchToDisk(*VersionOf(*piece.location), piece.range);
    } catch (const std::exception&) {
      has_failed = true;
    }
    lock.lock();
    ++idle_threads_;
    if (has_failed) {
      has_failed_ = true;
      queue_.clear();
    }
  }
}

ReadAhead::~ReadAhead() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

}  // namespace freshet::storage
