// The end of a query: its select list, DISTINCT, ORDER BY and LIMIT.

#include <algorithm>
#include <utility>

#include "plan/binder/queries.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// `expr` over the items' columns, or null if it needs a column of `input` that they do not give.
ExprPtr OverItems(const ExprPtr& expr, const std::vector<NamedExpr>& items, const Node& input) {
  ExprPtr rewritten = ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (part->IsLiteral()) return part;
    for (const NamedExpr& item : items) {
      if (SameExpr(item.expr, part)) return MakeColumn(item.column);
    }
    return nullptr;
  });
  const std::set<ColumnId> used = ColumnsUsed(rewritten);
  const auto is_used = [&](const Column& column) { return used.contains(column.id); };
  return std::ranges::any_of(input.columns, is_used) ? nullptr : rewritten;
}

std::vector<NamedExpr> Renumbered(BindState& state, std::span<const Column> columns) {
  std::vector<NamedExpr> items;
  items.reserve(columns.size());
  for (const Column& column : columns) items.push_back(state.Name(column.name, MakeColumn(column)));
  return items;
}

}  // namespace

NodePtr BindOutput(BindState& state, NodePtr input, std::vector<NamedExpr> items, bool distinct,
                   std::vector<SortKey> order, const sql::Query& query) {
  const size_t selected = items.size();
  if (distinct) {
    const NodePtr groups = MakeAggregation(input, {.keys = items});
    for (size_t i = 0; i < order.size(); ++i) {
      order[i].expr = OverItems(order[i].expr, items, *input);
      if (!order[i].expr) {
        sql::FailAt(query.order_by[i].expr->location, ErrorKind::kInvalid,
                    "With SELECT DISTINCT, ORDER BY can use only what is selected");
      }
    }
    items = Renumbered(state, groups->columns);
    input = groups;
  }

  std::erase_if(order, [](const SortKey& key) { return key.expr->IsLiteral(); });
  std::vector<NamedExpr> hidden;
  for (SortKey& key : order) {
    const ExprPtr visible = OverItems(key.expr, items, *input);
    if (!visible) hidden.push_back(state.Name("sort key", key.expr));
    key.expr = visible ? visible : MakeColumn(hidden.back().column);
  }
  items.append_range(hidden);

  NodePtr node = MakeProject(std::move(input), std::move(items));
  if (!order.empty() || query.limit || query.offset > 0) {
    node = MakeNode(Sort{std::move(order), query.limit, query.offset}, {node});
  }
  if (hidden.empty()) return node;
  return MakeProject(node, Renumbered(state, std::span(node->columns).first(selected)));
}

}  // namespace freshet::plan
