#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "engine/query.h"
#include "iceberg/metadata.h"
#include "iceberg/scan.h"
#include "scan/position_file.h"

namespace freshet::engine {
class RowMasks;
}

// Position delete files as bitmaps, kept in idle memory. A table that is changed often has nearly
// the same delete files in each statement, so only the newest is read. Thread-safe.
namespace freshet::scan {

// The files, in order and with no targets yet. Nothing if one needs a query to read it.
std::optional<std::vector<engine::PositionDeletes::File>> AsPlainFiles(
    const iceberg::TableMetadata& table, const iceberg::DeleteFiles& deletes);

// Throws as ReadPositionFile does.
std::shared_ptr<const PositionsByFile> LoadPositions(const engine::PositionDeletes::File& file);

// The `mark_deletes` of engine::Readers.
void MarkDeletes(const engine::PositionDeletes& deletes, engine::RowMasks& masks,
                 const std::stop_token& stop);

int64_t PositionCacheBytes();
int64_t PositionCacheCapacity();

}  // namespace freshet::scan
