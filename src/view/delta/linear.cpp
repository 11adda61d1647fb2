#include "view/delta/linear.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::view {
namespace {

bool IsLinear(const plan::Node& node) {
  if (const auto* sort = node.As<plan::Sort>()) return !sort->limit && sort->offset == 0;
  return (node.As<plan::Filter>() || node.As<plan::Project>()) &&
         std::ranges::none_of(plan::ExprsOf(node), plan::HasSubquery);
}

// Rebuilds the operators over a placeholder scan, with the riders as every node's last columns.
plan::NodePtr Carry(const plan::Node& node, std::span<const Rider> riders,
                    plan::ColumnId& next_id) {
  if (!IsLinear(node)) {
    plan::Node leaf{.op = plan::Scan(), .columns = node.columns};
    for (const Rider& rider : riders) leaf.columns.push_back({next_id++, rider.name, rider.type});
    return std::make_shared<const plan::Node>(std::move(leaf));
  }
  plan::NodePtr input = Carry(*node.inputs.front(), riders, next_id);
  if (const auto* filter = node.As<plan::Filter>())
    return plan::MakeFilter(input, filter->condition);
  const auto* project = node.As<plan::Project>();
  if (!project) return input;
  std::vector<plan::NamedExpr> items = project->items;
  for (const plan::Column& rider : std::span(input->columns).last(riders.size())) {
    items.push_back({{next_id++, rider.name, rider.type}, plan::MakeColumn(rider)});
  }
  return plan::MakeProject(input, std::move(items));
}

}  // namespace

const plan::Node& BelowLinear(const plan::Node& node) {
  const plan::Node* below = &node;
  while (IsLinear(*below)) below = below->inputs.front().get();
  return *below;
}

std::optional<plan::ColumnId> OriginBelowLinear(const plan::Node& node, plan::ColumnId id) {
  if (&BelowLinear(node) == &node) return id;
  if (const auto* project = node.As<plan::Project>()) {
    const auto item =
        std::ranges::find(project->items, id, [](const auto& i) { return i.column.id; });
    if (item->expr->kind != plan::ExprKind::kColumn) return std::nullopt;
    id = item->expr->column;
  }
  return OriginBelowLinear(*node.inputs.front(), id);
}

std::string ApplyLinear(const plan::Node& top, const std::string& rows,
                        std::span<const Rider> riders) {
  const auto rename = [&](const plan::Node& node, bool to_ids, const std::string& select) {
    const auto pair = [&](const plan::Column& rider) {
      const std::string id = plan::ColumnName(rider.id);
      return Format("{} AS {}", to_ids ? rider.name : id, to_ids ? id : rider.name);
    };
    return Format("SELECT * RENAME ({}) FROM ({})",
                  Join(std::span(node.columns).last(riders.size()), ", ", pair), select);
  };
  plan::ColumnId next_id = plan::FirstUnusedId(top);
  const plan::NodePtr root = Carry(top, riders, next_id);
  return rename(*root, false, plan::PrintQuery(*root, [&](const plan::Node& leaf) {
    return rename(leaf, true, rows);
  }));
}

}  // namespace freshet::view
