#pragma once

#include <span>
#include <string>
#include <vector>

#include "scan/reader.h"
#include "view/locator.h"

namespace freshet::view {

// The rows of one scan that belong to some partitions of a view. All arguments must outlive it.
class Selection {
 public:
  Selection(const CompiledView& view, const ViewScan& scan, std::span<const LocatedFile> files,
            const table::PartitionSet& wanted);

  // The files that may hold such rows, sorted by partition.
  const std::vector<scan::Input>& inputs() const { return inputs_; }

  // As scan::Reader::ReadScan for a batch of those files, less the rows of other partitions.
  std::string Read(scan::Reader& reader, const scan::Batch& batch) const;

 private:
  const CompiledView& view_;
  const ViewScan& scan_;
  const table::PartitionSet& wanted_;
  std::vector<scan::Input> inputs_;
  bool has_other_rows_ = false;
};

}  // namespace freshet::view
