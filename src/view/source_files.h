#pragma once

#include <functional>
#include <map>
#include <vector>

#include "scan/change_feed.h"
#include "view/delta/workspace.h"
#include "view/locator.h"
#include "view/position.h"
#include "view/saved_manifests.h"
#include "view/side_tables.h"

namespace freshet::view {

// What has happened since one position.
struct SourceChanges {
  int64_t clock = 0;                            // That of the position.
  std::vector<std::vector<LocatedFile>> files;  // For each scan.
};

// From the manifest list alone, so only roughly.
Tables::Size SizeOfTable(const iceberg::ManifestSet& state);

// The files of a view's sources, as one refresh pinned them.
class SourceFiles {
 public:
  // Only a refresh `may_spread`: no query or EXPLAIN is to depend on the cluster.
  SourceFiles(const CompiledView& view, SideTables side_tables, work::Executor& executor,
              SourceReads& reads, bool may_spread);

  // The files that differ since `old`. Throws kMissingFile or kCorrupt if either state is
  // unreadable.
  scan::FileFeed Diff(const ViewScan& scan, const SourceState& old);

  // See dictionaries.h.
  bool OnlyGainsRows(const ViewScan& scan, std::span<const iceberg::FileChange> changes);

  // Reads this later version of a source from now on, and saves the manifests that `head` lacks.
  void Advance(const scan::IcebergSource& next, const Position& head);

  Locator& locator() { return locator_; }

  const iceberg::ManifestSet& Manifests(const scan::IcebergSource& source);

  // The live files that may feed these partitions, or any for null, and may have a row that meets
  // `filter`. Opens no data file.
  std::vector<LocatedFile> Current(const ViewScan& scan, const table::PartitionSet* partitions,
                                   const iceberg::Filter& filter = {});

  // The same in parts, for a caller that need not hold them all.
  void VisitCurrent(const ViewScan& scan, const table::PartitionSet* partitions,
                    const std::function<void(std::vector<LocatedFile>)>& visit);

  // Those of `candidates` that the file's statistics do not rule out.
  std::shared_ptr<const table::PartitionSet> MayFeed(const ViewScan& scan,
                                                     const iceberg::DataFile& file,
                                                     const table::PartitionSet& candidates) const;

  // The partitions that have files in the view or its side tables.
  const table::PartitionSet& StoredPartitions();

  // Every partition that has rows in the view, or may get some from the sources.
  const table::PartitionSet& AllPartitions();

  void SaveManifests(const Positions& committed);

 private:
  iceberg::ScanOptions OptionsFor(const ViewScan& scan,
                                  const table::PartitionSet* partitions = nullptr) const;
  std::vector<LocatedFile> Infer(const ViewScan& scan, std::vector<iceberg::ScanTask> tasks);

  const CompiledView& view_;
  const SideTables side_tables_;
  work::Executor& executor_;
  SourceReads& reads_;
  const bool may_spread_;
  const std::stop_token stop_;
  const SavedManifests saved_;
  Locator locator_;
  std::map<std::string, iceberg::ManifestSet> manifests_;  // By the source's full name.
  std::vector<catalog::TablePtr> advanced_;                // They pin their files.
  std::optional<table::PartitionSet> stored_, all_;
};

}  // namespace freshet::view
