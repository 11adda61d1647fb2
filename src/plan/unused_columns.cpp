#include "plan/unused_columns.h"

#include <set>
#include <utility>

#include "plan/dictionaries.h"
#include "plan/rewrite/builder.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

using Needed = std::set<ColumnId>;

Needed AllColumns(const Node& node) { return IdsOf(node.columns); }

// The items at the positions where `node` has a needed column.
template <typename Item>
std::vector<Item> AtNeeded(const std::vector<Item>& items, const Node& node, const Needed& needed) {
  std::vector<Item> kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (needed.contains(node.columns[i].id)) kept.push_back(items[i]);
  }
  return kept;
}

NodePtr Narrow(const NodePtr& node, Needed needed);

ExprPtr NarrowSubqueries(const ExprPtr& expr) {
  return ReplaceExprs(expr, [](const ExprPtr& part) -> ExprPtr {
    if (!part->subquery) return nullptr;
    std::vector<ExprPtr> args = part->args;
    for (ExprPtr& arg : args) arg = NarrowSubqueries(arg);
    Needed needed = part->kind == ExprKind::kExists ? Needed() : AllColumns(*part->subquery);
    return MakeSubquery(part->kind, Narrow(part->subquery, std::move(needed)), std::move(args));
  });
}

NodePtr NarrowSetOperation(const Node& node, const SetOperation& op, Needed needed) {
  // The others compare whole rows.
  if (op.kind != SetKind::kUnion || !op.all) needed = AllColumns(node);
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node.inputs) {
    const std::vector<Column> wanted = AtNeeded(input->columns, node, needed);
    inputs.push_back(Keep(Narrow(input, IdsOf(wanted)), wanted));
  }
  return MakeNode(op, std::move(inputs), AtNeeded(node.columns, node, needed));
}

NodePtr Narrow(const NodePtr& node, Needed needed) {
  if (const auto* scan = node->As<Scan>()) {
    return MakeNode(Scan{scan->source, AtNeeded(scan->source_columns, *node, needed), scan->lookup},
                    {}, AtNeeded(node->columns, *node, needed));
  }
  // A join with a dictionary adds only columns.
  if (LookupOf(*node) != Lookup::kNone &&
      AtNeeded(node->inputs[1]->columns, *node->inputs[1], needed).empty()) {
    return Narrow(node->inputs.front(), std::move(needed));
  }
  if (const auto* set = node->As<SetOperation>()) {
    return NarrowSetOperation(*node, *set, std::move(needed));
  }

  Operator op = node->op;
  if (auto* project = std::get_if<Project>(&op)) {
    project->items = AtNeeded(project->items, *node, needed);
  } else if (auto* aggregate = std::get_if<Aggregate>(&op)) {
    std::erase_if(aggregate->calls,
                  [&](const AggregateCall& call) { return !needed.contains(call.column.id); });
  } else if (auto* window = std::get_if<Window>(&op)) {
    std::erase_if(window->calls,
                  [&](const WindowCall& call) { return !needed.contains(call.call.column.id); });
    if (window->calls.empty()) return Narrow(node->inputs.front(), std::move(needed));
  }
  ChangeExprs(op, [&](ExprPtr& expr) {
    expr = NarrowSubqueries(expr);
    needed.merge(ColumnsUsed(expr));
  });
  std::vector<NodePtr> inputs;
  inputs.reserve(node->inputs.size());
  for (const NodePtr& input : node->inputs) inputs.push_back(Narrow(input, needed));
  return MakeNode(std::move(op), std::move(inputs), node->columns);
}

}  // namespace

NodePtr DropUnusedColumns(const NodePtr& root) { return Narrow(root, AllColumns(*root)); }

}  // namespace freshet::plan
