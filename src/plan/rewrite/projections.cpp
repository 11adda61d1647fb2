#include "plan/rewrite/projections.h"

#include <utility>

#include "plan/walk.h"

namespace freshet::plan {

ExprPtr ColumnFor(const ExprPtr& expr, std::vector<NamedExpr>& items, ColumnMaker& maker) {
  for (const NamedExpr& item : items) {
    if (SameExpr(item.expr, expr)) return MakeColumn(item.column);
  }
  return MakeColumn(items.emplace_back(maker.Name(expr)).column);
}

NodePtr ValuesAsProjections(const Node& values, ColumnMaker& maker) {
  const std::vector<std::vector<ExprPtr>>& rows = values.As<Values>()->rows;
  std::vector<NodePtr> inputs;
  inputs.reserve(rows.size());
  for (const std::vector<ExprPtr>& row : rows) {
    std::vector<NamedExpr> items;
    items.reserve(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      items.push_back({rows.size() == 1 ? values.columns[i] : maker.Make(row[i]->type), row[i]});
    }
    inputs.push_back(MakeProject(MakeNode(Values{.rows = {{}}}, {}), std::move(items)));
  }
  return inputs.size() == 1 ? inputs.front() : MakeUnionAll(std::move(inputs), values.columns);
}

}  // namespace freshet::plan
