#pragma once

#include <span>
#include <vector>

#include "plan/binder/scope.h"
#include "plan/binder/state.h"
#include "sql/ast.h"

// The mutually recursive parts of the binder that build nodes.
namespace freshet::plan {

// What a query can see around it.
struct Enclosing {
  const Scope* scope = nullptr;    // Columns, for correlation.
  std::span<const sql::Cte> ctes;  // Of the nearest WITH.
  // What that WITH can see. Null if there is none.
  const Enclosing* around_ctes = nullptr;
};

struct Relation {
  NodePtr node;
  Scope scope;
};

// In query.cpp.
NodePtr BindQuery(BindState& state, const sql::Query& query, const Enclosing& enclosing);

// In from.cpp.
Relation BindFrom(BindState& state, const sql::TableRef& table, const Enclosing& enclosing);
Relation NameColumns(NodePtr node, const TableName& table, const Enclosing& enclosing);
// An Unnest over one empty row, whose arrays may name the columns of `before`. See unnest.h.
Relation BindUnnested(BindState& state, const sql::TableRef& table, const Scope& before,
                      const Enclosing& enclosing);

// In joins.cpp.
Relation BindJoin(BindState& state, const sql::Join& join, sql::Location location,
                  const Enclosing& enclosing);

// In views.cpp.
Relation BindView(BindState& state, const ViewSource& view, const TableName& name,
                  const Enclosing& enclosing);
// Leaves just the columns with these names, in this order. One that is missing becomes unreadable.
void ShowOnly(Scope& scope, const std::vector<std::string>& names, const TableName& table);

// In select.cpp. Binds `select` over `input`, with the ORDER BY and LIMIT of `query`.
NodePtr BindSelect(BindState& state, const sql::Select& select, const sql::Query& query,
                   const Relation& input, const Enclosing& enclosing);

// In output.cpp. Evaluates `items` on `input`, then applies DISTINCT, ORDER BY and LIMIT.
// `order` has one key for each of the query's, also over `input`.
NodePtr BindOutput(BindState& state, NodePtr input, std::vector<NamedExpr> items, bool distinct,
                   std::vector<SortKey> order, const sql::Query& query);

}  // namespace freshet::plan
