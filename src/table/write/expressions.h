#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/environment.h"
#include "plan/expr.h"
#include "sql/ast.h"
#include "table/definition/rules.h"
#include "table/dictionary/dictionary.h"

// Expressions over one row of a table. In them a column's id is its field's id, and its type the
// declared one.
namespace freshet::table {

plan::ExprPtr ColumnOf(const ColumnRules& column);
std::vector<plan::ExprPtr> ColumnsOf(const Rules& rules);

// Ignores case. Throws kInvalid, suggesting the nearest name.
const ColumnRules& FindColumn(const Rules& rules, const std::string& name);

// The expressions directly within `expr`, other than in a subquery or a window.
std::vector<sql::ExprPtr*> OperandsOf(sql::Expr& expr);

// Throws kInvalid if an aggregate or window function is called outside a subquery.
void RefuseAggregates(sql::Expr expr, std::string_view clause);

struct TableExpr {
  plan::ExprPtr expr;             // plan::ColumnsUsed gives the ids of the fields that it reads.
  std::string volatile_function;  // See plan::BoundQuery.
};

// Throws kInvalid for an unknown column, a variable, a subquery, an aggregate or a window. A call
// that reads one of `dictionaries` is left for plan::JoinDictionaries.
TableExpr BindOverTable(const sql::Expr& expr, const Rules& rules,
                        const plan::Environment& environment = {},
                        const Dictionaries& dictionaries = {});

// What the column gets when it is given no value: NULL if it has no default. Reads no column, and
// is not yet converted to the column's type.
plan::ExprPtr DefaultOf(const ColumnRules& column, const plan::Environment& environment);

// DuckDB SQL for such an expression, over columns named by scan::FieldName.
std::string PrintOverFields(const plan::ExprPtr& expr);

}  // namespace freshet::table
