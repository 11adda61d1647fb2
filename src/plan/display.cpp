#include "plan/display.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/walk.h"

namespace freshet::plan {

NodePtr WithNestedAsText(const NodePtr& root) {
  if (std::ranges::none_of(root->columns, &Type::IsNested, &Column::type)) return root;
  ColumnId last_id = 0;
  VisitNodes(*root, [&](const Node& node) {
    for (const Column& column : node.columns) last_id = std::max(last_id, column.id);
  });

  // A second Project above a Sort would lose its order.
  const auto* project = root->As<Project>();
  std::vector<NamedExpr> items;
  for (const Column& column : root->columns) {
    ExprPtr expr = project ? project->items[items.size()].expr : MakeColumn(column);
    if (column.type.IsNested()) expr = MakeCast(expr, kVarchar);
    items.push_back({{++last_id, column.name, expr->type}, expr});
  }
  return MakeProject(project ? root->inputs.front() : root, std::move(items));
}

}  // namespace freshet::plan
