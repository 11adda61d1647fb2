#include "work/range_reads.h"

#include <algorithm>

#include "base/error.h"
#include "scan/parquet_footer.h"
#include "storage/cache/caches.h"
#include "storage/input_file.h"

namespace freshet::work {
namespace {

storage::Stripe RowGroupsInRange(const std::string& location, const engine::RangeRead& read) {
  storage::Stripe stripe{location};
  const std::vector<scan::StoredColumn> columns =
      scan::ParseParquetSchema(scan::ReadParquetFooter(location).schema);
  const auto key = std::ranges::find(columns, read.column, &scan::StoredColumn::name);
  if (key == columns.end()) return stripe;
  // As one range, which is then fetched from its start, in the order of reading.
  storage::ByteRange all{INT64_MAX, 0};
  for (const scan::RowGroupSize& group : scan::ReadRowGroupSizes(location, key->first_leaf)) {
    if (!group.least || !group.greatest || *group.least > read.last || *group.greatest < read.first)
      continue;
    for (const storage::ByteRange& range : group.leaf_ranges)
      all = {std::min(all.begin, range.begin), std::max(all.end, range.end)};
  }
  if (all.begin < all.end) stripe.ranges.push_back(all);
  return stripe;
}

}  // namespace

storage::ReadPlan PlanRangeReads(std::span<const engine::RangeRead> reads) {
  std::vector<storage::ExpectedFile> expected;
  for (const engine::RangeRead& read : reads) {
    for (const auto& [location, bytes] : read.files) expected.push_back({location, bytes});
  }
  storage::FetchFooters(expected);
  storage::ReadPlan plan;
  if (!storage::IsDiskCacheOn()) return plan;
  for (const engine::RangeRead& read : reads) {
    for (const auto& [location, bytes] : read.files) {
      try {
        plan.push_back(RowGroupsInRange(location, read));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
      }
    }
  }
  return plan;
}

}  // namespace freshet::work
