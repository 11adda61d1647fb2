#pragma once

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "iceberg/snapshot_builder.h"
#include "view/position.h"

// The Iceberg tables of all stages of a delta plan but the last. They lie in the view's folder and
// in no catalog: a version of one counts only by being named in the view's positions. Each keeps a
// single snapshot, as only the holder of the view's turn reads it.
namespace freshet::view {

struct CompiledView;

using SideTables = std::vector<iceberg::TableMetadata>;

// The tables that `positions` name, if they suit the view's plan. Else new ones that are not yet
// written, and then each position is marked for a rebuild. `are_lost` asks for that.
SideTables OpenSideTables(const CompiledView& view, Positions& positions, bool are_lost);

// The next version, not yet written.
iceberg::TableMetadata ChangeSideTable(const iceberg::TableMetadata& table,
                                       const iceberg::SnapshotChange& change);

// Writes the versions that are new, and gives the metadata files for Positions::side_tables.
std::vector<std::string> SaveSideTables(SideTables& tables);

// All files of these versions, as far as they can be read.
std::unordered_set<std::string> SideTableFiles(std::span<const std::string> metadata_files);

// The folder that holds all side tables of a view.
std::string SideTablesFolder(const iceberg::TableMetadata& view);

}  // namespace freshet::view
