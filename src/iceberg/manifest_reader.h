#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/manifest_entry.h"
#include "iceberg/manifest_list.h"
#include "iceberg/metadata.h"

namespace freshet::iceberg {

// The fields whose statistics are read. Absent means all.
using StatsSelection = std::optional<std::vector<int>>;

// Streams the live entries of the manifest, which is opened at `location`, with their inherited
// ids and sequence numbers filled in. `visit` may move from the entry. Throws kCorrupt, possibly
// after the last visit, if the manifest is damaged or has fewer entries than its list says.
void ReadLiveEntries(const TableMetadata& table, const ManifestFile& manifest,
                     const std::string& location, const StatsSelection& stats,
                     const std::function<void(ManifestEntry&)>& visit);

}  // namespace freshet::iceberg
