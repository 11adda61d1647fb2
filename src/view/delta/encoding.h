#pragma once

#include <string>

#include "view/delta/workspace.h"

// dict_encode, which is a left join with a dictionary D that never changes for a key that it has:
//
//   d(L left D) = dL left D1        where D1 is D once it has been given the keys of dL
//
// Giving it the keys finds their ids too, so the join does not read D again.
namespace freshet::view {

// Computes below an Aggregate what it makes of looked-up values, so that the rows that are stored
// for it need not carry the keys.
plan::NodePtr ProjectLookups(const plan::NodePtr& root, plan::ColumnMaker& maker);

// Throws kUnsupported if a rewrite has parted a dictionary from its join.
void CheckLookups(const plan::Node& root);

// The rows of `left`, which stand for such a join's left input, each with its key's id.
Rows Encoded(Workspace& workspace, const plan::Node& join, const Feed& left);

// The keys of such a join in `left`, which has the columns that they use. It must outlive them.
table::Keys KeysIn(const plan::Node& join, const Feed& left);

// A SELECT for table::Keys, given one with the rows of the join's left input.
std::string SelectKeys(const plan::Node& join, const std::string& left);

}  // namespace freshet::view
