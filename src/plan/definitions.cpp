#include "plan/definitions.h"

#include <algorithm>

#include "plan/walk.h"

namespace freshet::plan {
namespace {

Definitions Define(std::span<const NamedExpr> items) {
  Definitions definitions;
  for (const NamedExpr& item : items) definitions[item.column.id] = item.expr;
  return definitions;
}

Definitions ByPosition(const Node& node, const Node& input) {
  Definitions definitions;
  for (size_t i = 0; i < node.columns.size(); ++i) {
    definitions[node.columns[i].id] = MakeColumn(input.columns[i]);
  }
  return definitions;
}

}  // namespace

Definitions OwnColumns(const Node& node) { return ByPosition(node, node); }

Definitions DefinitionsOf(const Node& node, const Node& input) {
  if (const auto* project = node.As<Project>()) return Define(project->items);
  if (const auto* aggregate = node.As<Aggregate>()) return Define(aggregate->keys);
  return node.As<SetOperation>() ? ByPosition(node, input) : OwnColumns(input);
}

bool DependsOnlyOn(const ExprPtr& expr, std::span<const ExprPtr> keys) {
  if (std::ranges::any_of(keys, [&](const ExprPtr& key) { return SameExpr(key, expr); })) {
    return true;
  }
  const auto is_settled = [&](const ExprPtr& arg) { return DependsOnlyOn(arg, keys); };
  return expr->kind != ExprKind::kColumn && std::ranges::all_of(expr->args, is_settled);
}

}  // namespace freshet::plan
