#pragma once

#include <optional>
#include <stop_token>

#include "iceberg/requests.h"

namespace freshet::table {

// Freshet compacts a table behind its clients' backs, and some of them never retry a commit. So if
// the request only appends, and only compactions have come since the snapshot that it requires,
// this gives the next version with the same files appended, under the same snapshot id. Else
// nothing.
std::optional<iceberg::TableMetadata> AppendAfterCompactions(const iceberg::TableMetadata& base,
                                                             const iceberg::CommitRequest& request,
                                                             const std::stop_token& stop);

}  // namespace freshet::table
