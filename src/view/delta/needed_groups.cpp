#include "view/delta/needed_groups.h"

#include <algorithm>

#include "plan/calls.h"
#include "plan/rewrite/conditions.h"
#include "plan/walk.h"
#include "view/delta/join_block.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using plan::NodePtr;

bool IsFilteredTable(const plan::Node& node) {
  bool is_filtered = false;
  plan::VisitNodes(
      node, [&](const plan::Node& below) { is_filtered |= below.As<plan::Filter>() != nullptr; });
  return is_filtered && BelowLinear(node).As<plan::Scan>();
}

bool ReadsTableOf(const plan::Node& tree, const plan::Node& input) {
  const auto* table = BelowLinear(input).As<plan::Scan>();
  bool found = false;
  plan::VisitNodes(tree, [&](const plan::Node& node) {
    found |= table && node.As<plan::Scan>() && node.As<plan::Scan>()->source == table->source;
  });
  return found;
}

// What the aggregate below `top` groups by, if `term` merely shows that. Else null.
ExprPtr GroupedBy(const plan::Node& top, const ExprPtr& term) {
  const auto* aggregate = BelowLinear(top).As<plan::Aggregate>();
  if (!aggregate || term->kind != plan::ExprKind::kColumn) return nullptr;
  const std::optional<plan::ColumnId> origin = OriginBelowLinear(top, term->column);
  for (const plan::NamedExpr& key : aggregate->keys) {
    if (origin == key.column.id) return key.expr;
  }
  return nullptr;
}

// A test of the aggregate's input against `table`, or null.
ExprPtr LinkTo(const JoinBlock& block, const plan::Node& input, const NodePtr& table) {
  const bool reads_it_anyway = std::ranges::any_of(block.inputs, [&](const NodePtr& other) {
    return other != table && ReadsTableOf(input, *other);
  });
  if (!reads_it_anyway || !IsFilteredTable(*table)) return nullptr;
  for (const Equality& key : EqualitiesOf(block.conjuncts, table->columns, input.columns)) {
    const ExprPtr grouped = GroupedBy(input, key.sought);
    if (grouped && !key.matches_null && !plan::CanFail(grouped) && !plan::CanFail(key.known)) {
      return plan::MakeCall("=", {grouped, key.known});
    }
  }
  return nullptr;
}

NodePtr InBlock(NodePtr join) {
  const JoinBlock block(join);
  for (const NodePtr& input : block.inputs) {
    const plan::Node& aggregate = BelowLinear(*input);
    for (const NodePtr& table : block.inputs) {
      const ExprPtr link = LinkTo(block, *input, table);
      if (!link) continue;
      const NodePtr rows =
          plan::MakeJoin(plan::JoinKind::kSemi, aggregate.inputs.front(), table, link);
      join = plan::ReplaceNodes(join, [&](const NodePtr& node) {
        return node.get() == &aggregate ? plan::WithInputs(aggregate, {rows}) : node;
      });
      break;
    }
  }
  return join;
}

NodePtr Rewrite(const NodePtr& node, bool is_in_block) {
  if (node->inputs.empty()) return node;
  const auto* join = node->As<plan::Join>();
  const bool is_inner = join && join->kind == plan::JoinKind::kInner;
  std::vector<NodePtr> inputs;
  inputs.reserve(node->inputs.size());
  for (const NodePtr& input : node->inputs) inputs.push_back(Rewrite(input, is_inner));
  NodePtr rebuilt = plan::WithInputs(*node, std::move(inputs));
  return is_inner && !is_in_block ? InBlock(std::move(rebuilt)) : rebuilt;
}

}  // namespace

NodePtr KeepNeededGroups(const NodePtr& root) { return Rewrite(root, false); }

}  // namespace freshet::view
