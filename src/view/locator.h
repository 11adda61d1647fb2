#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/digest.h"
#include "table/partitions.h"
#include "view/compiled_view.h"
#include "view/report.h"

namespace freshet::view {

// A source file, with the view partitions that its rows may go to.
struct LocatedFile {
  iceberg::FileChange change;
  std::shared_ptr<const table::PartitionSet> partitions;  // Null if they could be any.
};

// Works out which view partitions source files feed. A source's own partitioning need not match
// the view's: it only saves reading.
class Locator {
 public:
  // With `may_spread`, having many files to read sends the job to the cluster.
  Locator(const CompiledView& view, work::Executor& executor, SourceReads& reads, bool may_spread);

  // The fields whose statistics Infer can use.
  std::vector<int> KeyFields(const ViewScan& scan) const;

  // Uses only partition values, column bounds, and what Discover has found before.
  std::vector<LocatedFile> Infer(const ViewScan& scan, std::vector<iceberg::FileChange> changes);

  // Locates the rest by reading them. Rows that the query filters out, or whose liveness does not
  // change, do not count.
  void Discover(const ViewScan& scan, std::vector<LocatedFile>& files);

 private:
  using SharedPartitions = std::shared_ptr<const table::PartitionSet>;

  // Both for as many files as can be given a few rows each.
  void InferSome(const ViewScan& scan, std::span<LocatedFile> files);
  void DiscoverSome(const ViewScan& scan, std::span<LocatedFile* const> unknown);

  SharedPartitions Intern(table::PartitionSet partitions);

  const CompiledView& view_;
  work::Executor& executor_;
  SourceReads& reads_;
  const bool may_spread_;
  // For the live rows of current files.
  std::map<std::pair<const ViewScan*, Digest128>, SharedPartitions> discovered_;
  std::map<Digest128, SharedPartitions> interned_;
};

}  // namespace freshet::view
