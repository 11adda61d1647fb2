#include "work/executor.h"

#include <algorithm>
#include <utility>

#include "work/remote/placement.h"
#include "work/round.h"

namespace freshet::work {
namespace {

// With less than this each, fewer workers do better.
constexpr int64_t kSmallestWorkerBytes = int64_t{192} << 20;

// What a row costs a unit: a hash table entry with a few counters, and its share of the writer.
constexpr int64_t kBytesPerRow = 340;
constexpr int64_t kMostRowsPerUnit = 8'000'000;

// On a cluster each worker gets several batches, so that few are idle while the last ones run.
constexpr int64_t kBatchesPerSlot = 4, kLeastSharedRows = 250'000;

// What it captures may be large, so thousands of pieces share one copy.
using SharedBatchUnit = std::shared_ptr<const std::function<Unit(const scan::Batch&)>>;

std::vector<Piece> PiecesSharing(const std::vector<scan::Batch>& batches,
                                 const SharedBatchUnit& unit) {
  std::vector<Piece> pieces;
  pieces.reserve(batches.size());
  for (const scan::Batch& batch : batches) {
    pieces.push_back({.unit = [=] { return (*unit)(batch); },
                      .split = [=] { return PiecesSharing(batch.Split(), unit); }});
  }
  return pieces;
}

std::unique_ptr<Placement> PlacementIfCluster(const Workload& workload, const Scratch& scratch) {
  ClusterInUse* cluster = ClusterInUse::Current();
  if (cluster == nullptr) return nullptr;
  return std::make_unique<Placement>(*cluster, workload.terms(), scratch.path());
}

// Batches run in waves of one for each slot. Those of a last wave that would leave half of the
// slots idle are halved.
std::vector<scan::Batch> WithEvenLastWave(std::vector<scan::Batch> batches, size_t slots) {
  const size_t left_over = batches.size() % slots;
  if (batches.size() < slots || left_over * 2 > slots) return batches;
  const std::vector<scan::Batch> last(batches.end() - left_over, batches.end());
  batches.resize(batches.size() - left_over);
  for (const scan::Batch& batch : last) {
    const bool is_worth_halving = batch.Rows() >= 2 * kLeastSharedRows;
    const std::vector<scan::Batch> halves = is_worth_halving ? batch.Split() : std::vector{batch};
    batches.append_range(halves);
  }
  return batches;
}

}  // namespace

std::vector<Piece> PiecesOf(const std::vector<scan::Batch>& batches,
                            const std::function<Unit(const scan::Batch&)>& unit) {
  return PiecesSharing(batches, std::make_shared<SharedBatchUnit::element_type>(unit));
}

Executor::Executor(Budget& budget, const std::string& spill_folder, Job job)
    : budget_(budget),
      job_(std::move(job)),
      scratch_(spill_folder),
      local_workers_(static_cast<int>(std::clamp<int64_t>(most_bytes_ / kSmallestWorkerBytes, 1,
                                                          budget.MostThreads(workload_->terms())))),
      placement_(PlacementIfCluster(*workload_, scratch_)) {
  if (placement_) Explain();
}

Executor::~Executor() = default;

bool Executor::Place(int64_t input_bytes) {
  if (!placement_) return false;
  placement_->Consider(input_bytes, job_.stop);
  const bool was_spread = std::exchange(usage_.is_spread, placement_->is_spread());
  Explain();
  if (is_spread() && !was_spread && job_.on_spread) job_.on_spread();
  return is_spread();
}

bool Executor::Place(std::span<const scan::Input> inputs) {
  if (!placement_) return false;
  int64_t bytes = 0;
  for (const scan::Input& input : inputs) {
    if (IsShared(input.file().path)) {
      bytes += input.file().size_bytes;
    } else if (unshared_.empty()) {
      unshared_ = input.file().path;
    }
  }
  return Place(bytes);
}

void Executor::Explain() { usage_.placement = placement_->Explain(unshared_); }

bool Executor::IsShared(const std::string& location) const {
  return placement_ && placement_->IsShared(location);
}

bool Executor::spreads_everything() const { return placement_ && placement_->spreads_everything(); }

Outcome Executor::Run(std::vector<Piece> pieces, double share) {
  if (!pieces.empty()) return Round(*this, std::move(pieces), share).Run();
  done_ += share;
  return {};
}

int Executor::workers() const { return is_spread() ? placement_->workers() : local_workers_; }

int64_t Executor::rows_per_unit() const {
  const int64_t bytes = is_spread() ? placement_->lease_bytes() : most_bytes_ / local_workers_;
  return std::min(bytes / kBytesPerRow, kMostRowsPerUnit);
}

std::vector<scan::Batch> Executor::Batches(std::span<const scan::Input> inputs) const {
  int64_t most_rows = rows_per_unit();
  if (!is_spread()) {
    return WithEvenLastWave(scan::MakeBatches(inputs, most_rows, workers()), workers());
  }
  const int64_t rows = scan::Batch::All(inputs).Rows();
  if (spreads_everything()) {
    most_rows = std::clamp<int64_t>((rows + workers() - 1) / workers(), 1, most_rows);
  }
  const int64_t each = std::clamp<int64_t>(rows / workers() / kLeastSharedRows, 1, kBatchesPerSlot);
  return WithEvenLastWave(scan::MakeBatches(inputs, most_rows, workers() * static_cast<int>(each)),
                          workers());
}

}  // namespace freshet::work
