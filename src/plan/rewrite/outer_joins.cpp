// Filter[p](L left join R) = Filter[p](L join R), if p never holds where a column of R is NULL
//
// A full join loses either padding in the same way. L right join R = R left join L.

#include <algorithm>
#include <utility>

#include "plan/rewrite/conditions.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

using enum JoinKind;

// Rows with a NULL in any of these columns make no difference to the query.
using Required = std::set<ColumnId>;

NodePtr Simplify(const NodePtr& node, Required required);

Required Below(const std::vector<NamedExpr>& items, const Required& required) {
  Required below;
  for (const auto& [column, expr] : items) {
    if (required.contains(column.id)) below.merge(ColumnsThatMakeNull(expr));
  }
  return below;
}

NodePtr SimplifyJoin(const Node& node, const Join& join, const Required& required) {
  const auto is_padded = [&](const NodePtr& side, JoinKind padding_kind) {
    const auto is_required = [&](const Column& column) { return required.contains(column.id); };
    return (join.kind == kFull || join.kind == padding_kind) &&
           std::ranges::none_of(side->columns, is_required);
  };
  NodePtr left = node.inputs[0];
  NodePtr right = node.inputs[1];
  JoinKind kind = join.kind;
  if (kind != kSemi && kind != kAnti) {
    const bool pads_left = is_padded(left, kRight);
    const bool pads_right = is_padded(right, kLeft);
    kind = pads_left && pads_right ? kFull : pads_left || pads_right ? kLeft : kInner;
    if (pads_left && !pads_right) std::swap(left, right);
  }
  Required if_matched = ColumnsNotNullUnder(join.condition);
  if_matched.insert(required.begin(), required.end());
  left = Simplify(left, kind == kInner || kind == kSemi ? if_matched : required);
  right = Simplify(right, kind == kFull ? required : if_matched);
  return Keep(MakeJoin(kind, std::move(left), std::move(right), join.condition), node.columns);
}

NodePtr Simplify(const NodePtr& node, Required required) {
  if (const auto* join = node->As<Join>()) return SimplifyJoin(*node, *join, required);
  if (const auto* filter = node->As<Filter>()) {
    required.merge(ColumnsNotNullUnder(filter->condition));
  } else if (const auto* project = node->As<Project>()) {
    required = Below(project->items, required);
  } else if (const auto* aggregate = node->As<Aggregate>()) {
    required = Below(aggregate->keys, required);
  } else if (!node->As<Unnest>()) {
    required.clear();
  }
  std::vector<NodePtr> inputs = node->inputs;
  for (NodePtr& input : inputs) input = Simplify(input, required);
  return WithInputs(*node, std::move(inputs));
}

}  // namespace

NodePtr SimplifyOuterJoins(const NodePtr& root) { return Simplify(root, {}); }

}  // namespace freshet::plan
