#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "iceberg/metadata.h"

// What a table's snapshots say of how it came to be. All of it is only a hint that saves work.
namespace freshet::iceberg {

// Whether the metadata bears the signs of having been published by Apache Paimon.
bool IsPaimon(const TableMetadata& table);

// Null if the snapshot has no parent, or the parent has expired.
const Snapshot* ParentOf(const TableMetadata& table, const Snapshot& snapshot);

// The snapshots after `from_id` up to and including `to_id`, oldest first, each the child of the
// one before. Nothing if one of them has expired, or `from_id` is no ancestor of `to_id`. The
// snapshot `from_id` itself may have expired. Paimon uses ids again after a rollback, so a caller
// that remembers a state must compare manifest lists as well.
std::optional<std::vector<const Snapshot*>> SnapshotsBetween(const TableMetadata& table,
                                                             int64_t from_id, int64_t to_id);

// In the summary of a compaction by Freshet: the sequence number of the oldest commit whose rows or
// deletes it rewrote, whatever compactions they have been through since.
inline constexpr const char* kOriginKey = "freshet.origin-sequence-number";

// In the summary of each snapshot that another engine has committed to a native table.
inline constexpr const char* kClientKey = "freshet.from-client";

// Freshet's trusted compactions with sequence numbers in (after, last], oldest first. Unless
// another engine has rolled back, these lie between the two however many snapshots have expired
// around them.
std::vector<const Snapshot*> OwnCompactionsBetween(const TableMetadata& table, int64_t after,
                                                   int64_t last);

// Whether the snapshot can be relied on to have the same rows as its parent, which is retained.
bool IsTrustedCompaction(const TableMetadata& table, const Snapshot& snapshot);

}  // namespace freshet::iceberg
