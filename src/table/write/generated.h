#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/definition/rules.h"
#include "table/write/expressions.h"

namespace freshet::table {

// Binds the column's expression. An error names the column.
TableExpr BindGenerated(const ColumnRules& column, const Rules& rules,
                        const Dictionaries& dictionaries = {});

// Whether the column is generated with dict_mapping or dict_encode. Such a column is computed once,
// when its row is staged.
bool ReadsDictionary(const ColumnRules& column);

// The ids of the fields that a generated column's expression names. It opens no dictionary.
std::vector<int> FieldsIn(const ColumnRules& column, const Rules& rules);

// By field id, DuckDB SQL for each other generated column's value, over the columns as they are
// stored and named by scan::FieldName. A value that does not fit its column is an error.
std::map<int, std::string> GeneratedTerms(const Rules& rules);

}  // namespace freshet::table
