#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/builtin_catalog.h"
#include "view/position.h"

// What the built-in catalog records of a lake view's commits. The view's own table alone says which
// position counts. Its anchor names the position that a commit starts from and the one that it
// brings before that commit is sent, so all that either needs is kept whatever becomes of it.
// REQUIRES, for both steps: the caller has the view's turn.
namespace freshet::view {

// The step before the commit from the version `base` to `next`, which has these positions.
void AnnounceCommit(catalog::BuiltinCatalog& catalog, int64_t id,
                    const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
                    const Positions& positions, const std::stop_token& stop);

// The step after it, which also commits `transaction`. Gives the anchor's new version.
catalog::TablePtr ConfirmCommit(catalog::BuiltinCatalog& catalog, int64_t id,
                                const iceberg::TableMetadata& committed, const Positions& positions,
                                catalog::Transaction transaction);

// The files of the positions that the view may be at. None if no commit was ever sent.
std::vector<std::string> PossiblePositions(const iceberg::TableMetadata& anchor);

// As of the last confirmed commit.
int64_t RowsCommitted(const iceberg::TableMetadata& anchor);

}  // namespace freshet::view
