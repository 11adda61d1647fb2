#pragma once

#include <string>

#include "table/write/inputs.h"

namespace freshet::table {

// The categories of the notes that conforming makes.
enum NoteCategory { kBadRowNote, kUnselectedNote, kNulledNote };

// A SELECT of the rows of `select`, which runs `inputs.root`, that are fit for the table. It gives
// every field under its FieldName and, if the table merges at commit, the StagedFields. Rows
// that bring no sequence are numbered from after `first_place`.
std::string ConformRows(const Rules& rules, const Inputs& inputs, const StagingOptions& options,
                        const std::string& select, int64_t first_place);

}  // namespace freshet::table
