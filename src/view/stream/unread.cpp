#include "view/stream/unread.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/format.h"
#include "iceberg/history.h"
#include "scan/change_feed.h"

namespace freshet::view {
namespace {

int64_t ChangedRows(std::span<const scan::Input> inputs) {
  int64_t rows = 0;
  std::set<std::pair<std::string_view, int64_t>> counted;
  const auto count_lacking = [&](const auto& deletes, const iceberg::DeleteFiles& others) {
    for (const iceberg::DataFilePtr& file : deletes) {
      if (std::ranges::contains(others, file->Identity(), &iceberg::DataFile::Identity)) continue;
      if (counted.insert(file->Identity()).second) rows += file->record_count;
    }
  };
  for (const scan::Input& input : inputs) {
    const auto& [file, before, after] = input.change;
    if (before && after) {
      count_lacking(*after, *before);
      count_lacking(*before, *after);
    } else {
      rows += file->record_count;
    }
  }
  return rows;
}

}  // namespace

Unread::Unread(const table::Stream& stream, const std::string& source, const catalog::Table& table,
               std::stop_token stop)
    : stream_(stream),
      position_(stream.position.sources.at(source)),
      table_(table),
      before_(stream.Before(source, table)),
      stop_(std::move(stop)) {}

void Unread::Require(std::span<const iceberg::FileChange> changes) const {
  const std::set<std::string> missing = scan::MissingFiles(*table_.metadata, changes);
  if (missing.empty()) return;
  stream_.FailStale(
      Format("{} has removed the file {}, whose rows it needs", table_.name, *missing.begin()));
}

void Unread::RequireOldFiles(std::span<const scan::Input> inputs) const {
  std::vector<iceberg::FileChange> old;
  for (const scan::Input& input : inputs) {
    if (input.change.before) old.push_back({input.change.file, input.change.before, {}});
  }
  Require(old);
}

std::vector<scan::Input> Unread::Changes() const {
  scan::FileFeed feed = scan::ChangedFiles(*table_.metadata, before_, position_.snapshot(),
                                           table_.metadata->CurrentSnapshot(), {{.stop = stop_}});
  std::vector<scan::Input> inputs;
  inputs.reserve(feed.changes.size());
  for (iceberg::FileChange& change : feed.changes) inputs.push_back({std::move(change)});
  RequireOldFiles(inputs);
  return inputs;
}

scan::OrderedChanges Unread::InOrder() const {
  scan::OrderedChanges changes(table_, before_, position_.snapshot(), stop_);
  RequireOldFiles(changes.inputs());
  return changes;
}

std::vector<scan::Input> Unread::OldRows() const {
  std::vector<scan::Input> inputs =
      scan::AsInputs(iceberg::PlanScan(*table_.metadata, before_, {.stop = stop_}));
  Require(std::vector(std::from_range, std::views::transform(inputs, &scan::Input::change)));
  return inputs;
}

StreamLag Unread::Lag(int64_t now) const {
  const std::vector<scan::Input> changes = Changes();
  if (changes.empty()) return {};
  const iceberg::TableMetadata& table = *table_.metadata;
  std::vector<const iceberg::Snapshot*> history = scan::HistorySince(table, position_.snapshot());
  // Of commits that have expired, only their number is known. A rollback counts as one.
  const bool is_whole = !history.empty() && history.front()->parent_id == position_.snapshot();
  const int64_t expired = is_whole || history.empty()
                              ? 0
                              : history.front()->sequence_number - position_.sequence_number - 1;
  std::erase_if(history, [&](const iceberg::Snapshot* snapshot) {
    return iceberg::IsTrustedCompaction(table, *snapshot);
  });
  const int64_t since =
      is_whole && !history.empty() ? history.front()->timestamp_ms : stream_.position.time / 1000;
  return {.commits = std::max<int64_t>(expired + std::ssize(history), 1),
          .rows = ChangedRows(changes),
          .seconds = std::max<int64_t>(now / 1000 - since, 0) / 1000};
}

}  // namespace freshet::view
