#pragma once

#include <functional>
#include <stop_token>

#include "table/write/draft.h"
#include "table/write/tables.h"

// Commits to a table that other processes may be writing. One that is refused because another came
// first is made again from the new version, after a random pause, until the table's
// `commit.retry.total-timeout-ms` is up.
namespace freshet::table {

// If the catalog cannot say whether it committed, this finds out by the snapshot's id. It throws
// kOutcomeUnknown only when that fails too, and then removes no file.
catalog::TablePtr CommitExternal(catalog::Catalog& catalog, const catalog::Table& table,
                                 const std::function<Draft(const MetadataPtr& latest)>& make_draft,
                                 const std::stop_token& stop);

// One attempt at a version with a new snapshot, settled likewise. Null if another came first.
catalog::TablePtr SwapExternal(catalog::Catalog& catalog, const catalog::Table& base,
                               const iceberg::TableMetadata& next, const std::stop_token& stop);

catalog::TablePtr AlterExternal(catalog::Catalog& catalog, const catalog::Table& table,
                                const Tables::Alteration& alter, const std::stop_token& stop);

}  // namespace freshet::table
