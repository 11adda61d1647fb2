#pragma once

#include "table/write/inputs.h"

namespace freshet::table {

// Joins the inputs with the dictionaries that a load's expressions or the table's generated columns
// read, and adds those columns' values. A row that is malformed, unselected or a delete is never
// stored, so its keys need not be known, and are not added.
void JoinLookups(const Rules& rules, const StagingOptions& options, Inputs& inputs);

}  // namespace freshet::table
