#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "plan/node.h"

// Turns trees into DuckDB SQL, to be run with TimeZone=UTC.
namespace freshet::plan {

// Gets a Scan node, and returns a SELECT that gives that node's columns, each named by ColumnName
// and of its PrintType. Any further columns are ignored, so a scan of no columns may select 1.
using ScanPrinter = std::function<std::string(const Node& scan)>;

// One SELECT with the columns of `root` in order, each named by ColumnName and exactly of its
// PrintType. Rows are ordered if the root is a Sort, or a Project of one.
std::string PrintQuery(const Node& root, const ScanPrinter& print_scan);

// A closed term over columns named by ColumnName. REQUIRES: `expr` holds no subquery.
std::string PrintExpr(const ExprPtr& expr);

std::string ColumnName(ColumnId id);  // "c12"
std::string PrintLiteral(const Value& value, Type type);

// JSON is held as VARCHAR, and the type of a bare NULL as BOOLEAN. Nested types are
// "INTEGER[]", "MAP(VARCHAR, INTEGER)" and "STRUCT(m0 INTEGER, m1 DATE)": the members of a struct
// are named by MemberName, so the names that users gave them never reach DuckDB. A scan may give a
// map's entries in any order; PrintQuery sorts them by key, so that equal maps compare equal.
std::string PrintType(Type type);
std::string MemberName(size_t position);  // "m0"

// A VARCHAR term with exactly this text.
std::string QuoteString(std::string_view text);

}  // namespace freshet::plan
