#pragma once

#include <memory>
#include <span>
#include <vector>

#include "iceberg/metadata.h"

// A lake view's state is in its table's schema, since other engines' compactions keep only that.
// Those engines read old files by these field ids too, so an id never gets another meaning: state
// of a new layout gets new ids.
namespace freshet::view {

// The last stage's hidden fields, if any, and then the row's hash.
std::vector<iceberg::Field> StateColumns(std::span<const iceberg::Field> hidden, int first_id);

// The first id of the state columns that the view has, or else the first that is unused.
int FirstStateId(const iceberg::TableMetadata& view);

// Whether the view has these state columns, or narrower ones.
bool HasStateColumns(const iceberg::TableMetadata& view, std::span<const iceberg::Field> columns);

// `shown`, but noting no state if another writer has dropped or retyped some in `stored`.
std::shared_ptr<const iceberg::TableMetadata> WithoutLostState(
    std::shared_ptr<const iceberg::TableMetadata> shown, const iceberg::TableMetadata& stored);

// The version to store for `next`, which has a new snapshot and was made from `stored` as it is
// shown. Its state columns are optional, so that nobody has to read a missing one as an error.
iceberg::TableMetadata WithStateColumns(iceberg::TableMetadata next,
                                        const iceberg::TableMetadata& stored);

}  // namespace freshet::view
