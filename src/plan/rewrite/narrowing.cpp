// Q(R) = Q(Project[the columns that are used from Q up](R))
//
// Projects that only pass columns on are all taken out, and put back where narrow rows matter.

#include <algorithm>
#include <utility>

#include "plan/rewrite/rewrites.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

bool OnlyPassesOn(const Node& node) {
  const auto* project = node.As<Project>();
  return project && std::ranges::all_of(project->items, [](const NamedExpr& item) {
           return item.expr->kind == ExprKind::kColumn && item.expr->column == item.column.id;
         });
}

bool IsInnerJoin(const Node& node) {
  return node.As<Join>() && node.As<Join>()->kind == JoinKind::kInner;
}

bool WantsNarrow(const Node& node, const Node& input) {
  if (IsInnerJoin(node)) return !IsInnerJoin(input);
  return node.As<Join>() || node.As<Window>() || node.As<TopK>();
}

// Has at least the node's columns that are `used`, in any order.
NodePtr Narrow(const NodePtr& node, std::set<ColumnId> used) {
  if (OnlyPassesOn(*node)) return Narrow(node->inputs.front(), std::move(used));
  for (const ExprPtr& expr : ExprsOf(*node)) used.merge(ColumnsUsed(expr));
  std::vector<NodePtr> inputs = node->inputs;
  for (NodePtr& input : inputs) {
    if (node->As<SetOperation>()) {
      input = Keep(Narrow(input, IdsOf(input->columns)), input->columns);
      continue;
    }
    input = Narrow(input, used);
    if (!WantsNarrow(*node, *input)) continue;
    std::vector<Column> columns = input->columns;
    std::erase_if(columns, [&](const Column& column) { return !used.contains(column.id); });
    input = Keep(input, columns);
  }
  return WithInputs(*node, std::move(inputs));
}

}  // namespace

NodePtr NarrowInputs(const NodePtr& root) {
  const NodePtr narrow = Keep(Narrow(DropUnusedColumns(root), IdsOf(root->columns)), root->columns);
  return narrow->As<Project>() ? narrow : MakeProject(narrow, PassOn(root->columns));
}

}  // namespace freshet::plan
