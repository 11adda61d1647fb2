#pragma once

#include <map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "view/delta/workspace.h"
#include "view/planner.h"
#include "view/step_placement.h"

namespace freshet::view {

class KeyEncoder;

// What a delta plan reads while it brings some partitions up to date: of each table whose rows
// belong to partitions, only those of these. All arguments must outlive it and its feeds.
class StepTables final : public Tables {
 public:
  // `changes` is null for a build.
  StepTables(const CompiledView& view, const RefreshPlan& plan, const SourceChanges* changes,
             const table::PartitionSet& partitions, KeyEncoder& encoder, StepPlacement& placement,
             SourceReads& reads)
      : view_(view),
        plan_(plan),
        changes_(changes),
        partitions_(partitions),
        encoder_(encoder),
        placement_(placement),
        reads_(reads) {}

  // Gives the next version of a stage's table, which later stages then read.
  void Advance(size_t stage, const iceberg::TableMetadata& next);

  // The live source files that have been asked for.
  struct Lookups {
    std::unordered_set<size_t> files;  // A hash of each one's path, plus its scan's index.
    int64_t rows = 0;
  };

  // Those since the last call.
  Lookups TakeLookups() { return std::exchange(lookups_, {}); }

  Feed Change(const plan::Node& scan) override;
  Feed Current(const plan::Node& root, const plan::Node& scan) override;
  Size SizeOf(const plan::Node& scan) override;
  int64_t CountValues(const plan::Node& scan, plan::ColumnId column) override;
  bool IsSource(const plan::Node& scan) const override;
  std::shared_ptr<const table::Encoding> Encode(const plan::Node& scan,
                                                const table::Keys& keys) override;

 private:
  struct Side {
    std::shared_ptr<const iceberg::TableMetadata> table;
    iceberg::ManifestSet state;
  };

  size_t IndexOf(const plan::Node& scan) const;
  const Side& SideOf(const plan::Node& scan);
  Feed SourceFeed(const ViewScan& scan, std::span<const LocatedFile> files);
  Feed SideFeed(const plan::Node& scan, std::vector<scan::Input> inputs);

  const CompiledView& view_;
  const RefreshPlan& plan_;
  const SourceChanges* const changes_;
  const table::PartitionSet& partitions_;
  KeyEncoder& encoder_;
  StepPlacement& placement_;
  SourceReads& reads_;
  std::map<size_t, Side> sides_;
  std::map<size_t, std::vector<scan::Input>> side_changes_;
  Lookups lookups_;
};

}  // namespace freshet::view
