#include "plan/node.h"

#include <utility>

namespace freshet::plan {
namespace {

std::vector<Column> DerivedColumns(const Node& node) {
  std::vector<Column> columns;
  if (const auto* project = node.As<Project>()) {
    for (const NamedExpr& item : project->items) columns.push_back(item.column);
    return columns;
  }
  if (const auto* aggregate = node.As<Aggregate>()) {
    for (const NamedExpr& key : aggregate->keys) columns.push_back(key.column);
    for (const AggregateCall& call : aggregate->calls) columns.push_back(call.column);
    return columns;
  }
  columns = node.inputs.front()->columns;
  if (const auto* window = node.As<Window>()) {
    for (const WindowCall& call : window->calls) columns.push_back(call.call.column);
  }
  if (const auto* unnest = node.As<Unnest>()) {
    for (const NamedExpr& array : unnest->arrays) columns.push_back(array.column);
  }
  const auto* join = node.As<Join>();
  if (join && join->kind != JoinKind::kSemi && join->kind != JoinKind::kAnti) {
    const std::vector<Column>& right = node.inputs.back()->columns;
    columns.insert(columns.end(), right.begin(), right.end());
  }
  return columns;
}

}  // namespace

NodePtr MakeNode(Operator op, std::vector<NodePtr> inputs, std::vector<Column> columns) {
  Node node{std::move(op), std::move(inputs), std::move(columns)};
  if (!node.As<Scan>() && !node.As<Values>() && !node.As<SetOperation>()) {
    node.columns = DerivedColumns(node);
  }
  return std::make_shared<const Node>(std::move(node));
}

NodePtr MakeFilter(NodePtr input, ExprPtr condition, std::string clause) {
  return MakeNode(Filter{std::move(condition), std::move(clause)}, {std::move(input)});
}

NodePtr MakeProject(NodePtr input, std::vector<NamedExpr> items) {
  return MakeNode(Project{std::move(items)}, {std::move(input)});
}

NodePtr MakeAggregation(NodePtr input, Aggregate aggregate) {
  return MakeNode(std::move(aggregate), {std::move(input)});
}

}  // namespace freshet::plan
