#include "view/selection.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "table/sink.h"

namespace freshet::view {

Selection::Selection(const CompiledView& view, const ViewScan& scan,
                     std::span<const LocatedFile> files, const table::PartitionSet& wanted)
    : view_(view), scan_(scan), wanted_(wanted) {
  for (const LocatedFile& file : files) {
    if (!scan.key || view.single_position) {
      inputs_.push_back({file.change});
      continue;
    }
    const table::PartitionSet& possible = file.partitions ? *file.partitions : wanted;
    const auto is_wanted = [&](const Row& partition) { return wanted.contains(partition); };
    const int64_t matches =
        file.partitions ? std::ranges::count_if(possible, is_wanted) : std::ssize(wanted);
    if (matches == 0) continue;
    has_other_rows_ |= !file.partitions || matches < std::ssize(possible);
    scan::Input& input = inputs_.emplace_back(file.change);
    if (matches == 1) input.partition = *std::ranges::find_if(possible, is_wanted);
  }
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
