#pragma once

#include "plan/node.h"

// dict_mapping and dict_encode look like calls, so the joins that they become must not cost a write
// the order of its rows.
namespace freshet::plan {

// Adds a BIGINT that ascends in the order of the input. Unlike row_number() OVER (), it may have
// gaps, and so does not need all rows in one place.
Window WindowOfPlaces(ColumnId id);
bool OnlyGivesPlaces(const Window& window);

// Whether the node is a left join with a whole table, as each of those is.
bool JoinsTable(const Node& node);

// If such a join stands between `rows` and the VALUES, files, ORDER BY or UNION ALL that give them
// an order: the same rows, with a last column that sorts them in it. Otherwise null.
// `has_order` says whether the rows of a Scan come in one.
NodePtr WithPlaces(const NodePtr& rows, bool (*has_order)(const Source&), ColumnId& next_column_id);

}  // namespace freshet::plan
