#pragma once

#include <optional>
#include <string>

#include "engine/functions/row_masks.h"
#include "engine/query.h"

// The row masks of recent small queries, kept in idle memory. A dashboard sends the same query
// again and again, and finding a table's deleted rows can take as long as the rest. Thread-safe.
namespace freshet::engine {

// All that the query's masks depend on. Nothing if it has none, or is too large to be worth it.
std::optional<std::string> DescribeMasks(const Query& query);

// Adds the masks of that description to `masks`, if they are still known.
bool RecallMasks(const std::string& description, RowMasks& masks);

// Large ones are not kept.
void RememberMasks(std::string description, const RowMasks& masks);

}  // namespace freshet::engine
