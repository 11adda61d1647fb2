#include "view/selection.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/format.h"
#include "base/strings.h"
#include "table/sink.h"

namespace freshet::view {
namespace {

// Between the partitions that a file may feed and those that are wanted.
struct Overlap {
  bool exists = false;
  bool is_partial = false;  // The file may feed others too.
  SharedOptional<Row> only_partition;
};

// Null stands for any partition.
Overlap OverlapOf(const table::PartitionSet* possible, const table::PartitionSet& wanted) {
  const auto is_wanted = [&](const Row& partition) { return wanted.contains(partition); };
  const int64_t count = possible ? std::ranges::count_if(*possible, is_wanted) : std::ssize(wanted);
  Overlap overlap{count > 0, !possible || count < std::ssize(*possible)};
  if (count == 1)
    overlap.only_partition = *std::ranges::find_if(possible ? *possible : wanted, is_wanted);
  return overlap;
}

}  // namespace

Selection::Selection(const CompiledView& view, const ViewScan& scan,
                     std::span<const LocatedFile> files, const table::PartitionSet& wanted)
    : view_(view), scan_(scan), wanted_(wanted) {
  if (!scan.key || view.single_position) {
    inputs_.reserve(files.size());
    for (const LocatedFile& file : files) inputs_.push_back({file.change});
    return;
  }
  // Files that feed the same partitions share one set, and mostly follow each other.
  std::unordered_map<const table::PartitionSet*, Overlap> overlaps;
  const auto are_alike = [](const auto& a, const auto& b) { return a.partitions == b.partitions; };
  for (const auto run : files | std::views::chunk_by(are_alike)) {
    const table::PartitionSet* possible = run.front().partitions.get();
    const auto [known, is_new] = overlaps.try_emplace(possible);
    if (is_new) known->second = OverlapOf(possible, wanted);
    const Overlap& overlap = known->second;
    if (!overlap.exists) continue;
    has_other_rows_ |= overlap.is_partial;
    for (const LocatedFile& file : run) inputs_.push_back({file.change, overlap.only_partition});
  }
  if (!std::ranges::is_sorted(inputs_, {}, &scan::Input::partition))
    std::ranges::stable_sort(inputs_, {}, &scan::Input::partition);
}

std::string Selection::Read(scan::Reader& reader, const scan::Batch& batch) const {
  std::string rows = reader.ReadScan(*scan_.node, batch);
  if (!has_other_rows_) return rows;
  std::vector<std::string> matches;
  for (const work::Term& term : view_.PartitionTerms(scan_)) {
    matches.push_back(Format("{} IS NOT DISTINCT FROM v{}", term.sql, matches.size()));
  }
  const std::vector<Row> partitions(wanted_.begin(), wanted_.end());
  return Format("SELECT * FROM (SELECT * FROM ({}) WHERE {}) SEMI JOIN ({}) ON {}", rows,
                scan_.condition, reader.Constants(table::PartitionTypes(*view_.table), partitions),
                Join(matches, " AND "));
}

}  // namespace freshet::view
