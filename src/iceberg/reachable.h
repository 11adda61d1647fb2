#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <unordered_set>

#include "iceberg/metadata.h"

namespace freshet::iceberg {

// All that reading these snapshots needs: manifest lists, manifests, and live data and delete
// files, as metadata spells them. Metadata files are not included. Reads each manifest once.
std::unordered_set<std::string> ReachableFiles(const TableMetadata& table,
                                               std::span<const Snapshot> snapshots,
                                               const std::stop_token& stop = {});

// The same for expired snapshots, passing over the lists and manifests that are gone already. So it
// tells what may be removed, and never what must stay.
std::unordered_set<std::string> RemainingFiles(const TableMetadata& table,
                                               std::span<const Snapshot> snapshots,
                                               const std::stop_token& stop = {});

}  // namespace freshet::iceberg
