#include "scan/remote_reads.h"

#include <algorithm>

#include "storage/cache/caches.h"
#include "storage/files.h"

namespace freshet::scan {

storage::ExpectedFile Expected(const iceberg::TableMetadata& table, const iceberg::DataFile& file) {
  return {storage::Canonical(table.Locate(file.path)), file.size_bytes};
}

void PlanParquetReads(const std::string& location, std::span<const StoredColumn> columns,
                      std::span<const size_t> wanted, int64_t begin, int64_t end,
                      storage::ReadPlan& plan) {
  if (wanted.empty() || !storage::IsRemote(location) || !storage::IsDiskCacheOn()) return;
  int64_t first_row = 0;
  for (const RowGroupSize& group : ReadRowGroupSizes(location)) {
    const bool is_read = first_row < end && first_row + group.rows > begin;
    first_row += group.rows;
    if (!is_read) continue;
    storage::Stripe& stripe = plan.emplace_back(location);
    for (const size_t place : wanted) {
      const size_t end_leaf = std::min(columns[place].end_leaf, group.leaf_ranges.size());
      for (size_t leaf = columns[place].first_leaf; leaf < end_leaf; ++leaf) {
        stripe.ranges.push_back(group.leaf_ranges[leaf]);
      }
    }
    std::ranges::sort(stripe.ranges, {}, &storage::ByteRange::begin);
  }
}

}  // namespace freshet::scan
