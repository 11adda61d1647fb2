#pragma once

#include <functional>
#include <string>

#include "plan/environment.h"
#include "plan/node.h"
#include "plan/source.h"

namespace freshet::sql {
struct Expr;
struct Name;
struct Query;
}  // namespace freshet::sql

namespace freshet::plan {

struct Dictionary;

enum class VariableScope { kUser, kSession, kGlobal };  // @v, @@v and @@global.v.

// Gives a variable's value as a literal (see MakeLiteral). Throws if there is no such variable.
using VariableReader = std::function<ExprPtr(VariableScope scope, const std::string& name)>;

struct BindContext {
  Resolver* resolver = nullptr;
  Environment environment;
  VariableReader read_variable;  // If empty, variables are refused.
  // Told of each name in the query's own text that is a table's or a view's. Optional.
  std::function<void(const sql::Name&)> on_table;
  // Leaves now() and the like as calls. Such a tree shows where they are used, but cannot be run.
  bool keeps_volatile_calls = false;
  // Leaves dict_mapping and dict_encode as calls, for the caller to use JoinDictionaries on.
  bool keeps_lookups = false;
  // Throws unless the table can be one. If null, dictionaries are refused.
  Dictionary (*describe_dictionary)(const std::shared_ptr<const Source>& table) = nullptr;
};

struct BoundQuery {
  // Its columns are the result's names and types. It is a Project, but for a Sort on top when the
  // query has ORDER BY or LIMIT, and another Project on that if a sort key is not selected.
  NodePtr root;
  ColumnId next_column_id = 0;  // This id and all above it are unused.
  // The first function or variable whose value depends on more than the tables and the time zone,
  // such as "now" or "@@sql_mode". Empty if there is none.
  std::string volatile_function;
};

// Resolves names and types. The clock, the time zone and variables become literals, so the tree
// needs no context to print. Errors give the line and column.
BoundQuery Bind(const sql::Query& query, BindContext& context);

// Binds a lone expression, such as the value in SET, as the query `SELECT expr`.
BoundQuery Bind(const sql::Expr& expr, BindContext& context);

}  // namespace freshet::plan
