#include "scan/commit_order.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "iceberg/history.h"
#include "scan/change_feed.h"
#include "scan/stamps.h"
#include "scan/terms.h"

namespace freshet::scan {
namespace {

using iceberg::Snapshot;

// With kPlaceBits, these add up to the 63 bits of an order. What does not fit its share ties.
constexpr int kCommitBits = 27, kRowBits = 24;

// Following the history may read so many times the rows of the plain difference, and a few more.
constexpr int64_t kMostCopies = 8;
constexpr int64_t kNegligibleRows = 10'000'000;

std::string OfFile(std::span<const int64_t> numbers) {
  if (numbers.empty()) return "0::BIGINT";
  std::vector<std::string> terms;
  terms.reserve(numbers.size());
  for (const int64_t number : numbers) terms.push_back(std::to_string(number));
  return Format("({})::BIGINT", PerFile(terms, Format("(row_id >> {})", kPositionBits)));
}

// A manifest lists the files of one commit in the order in which they were added.
std::string Stamps(std::vector<int64_t> sequences, const std::string& stored) {
  std::map<int64_t, int64_t> files;
  for (int64_t& sequence : sequences) sequence = MakeStamp(sequence, files[sequence]++);
  return Format("coalesce({}, {})", stored, OfFile(sequences));
}

FeedOptions WithPlaces(const std::stop_token& stop) {
  return {{.keep_stats = {kPlaceFieldId}, .stop = stop}};
}

bool MayCopyRows(const iceberg::TableMetadata& table, const Snapshot& snapshot) {
  return snapshot.Counter("deleted-data-files") > 0 && snapshot.Counter("added-data-files") > 0 &&
         !iceberg::IsTrustedCompaction(table, snapshot);
}

// The snapshots at which steps end. Empty if a single step tells the order as well.
std::vector<const Snapshot*> StepEnds(const catalog::Table& table, std::optional<int64_t> from) {
  const std::vector<const Snapshot*> history = HistorySince(*table.metadata, from);
  const auto drops_stamps = [&](const Snapshot* snapshot) {
    return table.catalog != catalog::kDefaultCatalog ||
           snapshot->summary.contains(iceberg::kClientKey);
  };
  const auto stands_alone = [&](const Snapshot* snapshot) {
    return snapshot->sequence_number == 0 ||
           (drops_stamps(snapshot) && MayCopyRows(*table.metadata, *snapshot));
  };
  const auto moves_rows = [&](const Snapshot* snapshot) {
    return stands_alone(snapshot) ||
           (drops_stamps(snapshot) && snapshot->Counter("deleted-data-files") > 0);
  };
  if (std::ranges::none_of(history, moves_rows)) return {};
  std::vector<const Snapshot*> ends;
  for (size_t i = 0; i < history.size(); ++i) {
    // From the first, the history is intact, so ChangedFiles can see through compactions.
    if (i == 0 || i + 1 == history.size() || stands_alone(history[i]) ||
        stands_alone(history[i + 1])) {
      ends.push_back(history[i]);
    }
  }
  return ends;
}

}  // namespace

std::vector<const Snapshot*> HistorySince(const iceberg::TableMetadata& table,
                                          std::optional<int64_t> from) {
  std::vector<const Snapshot*> history;
  // The count guards against damaged parent links.
  for (const Snapshot* snapshot = table.CurrentSnapshot();
       snapshot && snapshot->id != from && history.size() < table.snapshots.size();
       snapshot = iceberg::ParentOf(table, *snapshot)) {
    history.push_back(snapshot);
  }
  std::ranges::reverse(history);
  return history;
}

OrderedChanges::OrderedChanges(const catalog::Table& table, const iceberg::ManifestSet& before,
                               std::optional<int64_t> from, const std::stop_token& stop)
    : last_sequence_(table.metadata->last_sequence_number) {
  const iceberg::TableMetadata& metadata = *table.metadata;
  FileFeed whole =
      ChangedFiles(metadata, before, from, metadata.CurrentSnapshot(), WithPlaces(stop));
  int64_t rows = 0;
  for (const iceberg::FileChange& change : whole.changes) rows += change.file->record_count;
  try {
    if (rows > 0) TakeSteps(metadata, before, from, StepEnds(table, from), stop);
    const bool is_affordable = Batch::All(inputs_).Rows() <= rows * kMostCopies + kNegligibleRows;
    const std::vector changes(std::from_range, std::views::transform(inputs_, &Input::change));
    if (!inputs_.empty() && is_affordable && MissingFiles(metadata, changes).empty()) return;
  } catch (const Error& error) {
    // The history may be expiring at this moment.
    if (error.kind() != ErrorKind::kMissingFile) throw;
  }
  inputs_.clear();
  sequences_.clear();
  steps_.clear();
  AddStep(std::move(whole.changes), 0);
}

void OrderedChanges::TakeSteps(const iceberg::TableMetadata& table,
                               const iceberg::ManifestSet& before, std::optional<int64_t> from,
                               std::span<const Snapshot* const> ends, const std::stop_token& stop) {
  iceberg::ManifestSet state = before;
  for (int64_t i = 0; i < std::ssize(ends); ++i) {
    AddStep(ChangedFiles(table, state, from, ends[i], WithPlaces(stop)).changes,
            i - std::ssize(ends));
    state = iceberg::LoadManifests(table, ends[i]);
    from = ends[i]->id;
  }
}

// Format version 1 numbers no commits, so its files get the sequence number `unnumbered`.
void OrderedChanges::AddStep(std::vector<iceberg::FileChange> changes, int64_t unnumbered) {
  const int64_t step = steps_.empty() ? 0 : steps_.back() + 1;
  for (iceberg::FileChange& change : changes) {
    const int64_t sequence = change.file->sequence_number;
    last_sequence_ = std::max(last_sequence_, sequence);
    sequences_.push_back(sequence == 0 ? unnumbered : sequence);
    steps_.push_back(step);
    inputs_.push_back({std::move(change)});
  }
}

std::string OrderedChanges::StepTerm() const { return OfFile(steps_); }

std::string OrderedChanges::OrderTerm(const std::string& stored) const {
  const int64_t oldest = (last_sequence_ + 1 - (int64_t{1} << kCommitBits)) * (1 << kPlaceBits);
  return Format("(greatest({} - ({}), 1) * {} + least(row_id & {}, {}))",
                Stamps(sequences_, stored), oldest, 1 << kRowBits,
                (int64_t{1} << kPositionBits) - 1, (1 << kRowBits) - 1);
}

}  // namespace freshet::scan
