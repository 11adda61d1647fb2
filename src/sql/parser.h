#pragma once

#include <string_view>
#include <vector>

#include "sql/statement.h"

// The parser of the StarRocks dialect. It throws kSyntax for text that does not parse, and
// kUnsupported for StarRocks syntax that Freshet lacks. Both give the line and column.
namespace freshet::sql {

// One statement, which a semicolon may end. Places count from `start`.
Statement Parse(std::string_view text, Location start = {});

// For a TaskBody's text.
TaskBody ParseTaskBody(std::string_view text);

// For the stored parts of a view's definition.
QueryPtr ParseQuery(std::string_view text);
ExprPtr ParseExpression(std::string_view text);

// For a name that is given as a string.
Name ParseTableName(std::string_view text);

// For Stream Load's `columns` header, such as "a, tmp, b = tmp * 100". A reserved word may be a
// field's name there without backquotes.
std::vector<LoadColumn> ParseLoadColumns(std::string_view text);

// Cuts a script at the semicolons outside tasks' bodies, and leaves out those and any empty
// statements. Never throws: an unclosed quote, comment or body runs to the end, for Parse to
// report.
std::vector<std::string_view> SplitStatements(std::string_view script);

// Whether the last token is such a semicolon, so that a shell need not wait for more lines.
bool EndsStatement(std::string_view script);

}  // namespace freshet::sql
