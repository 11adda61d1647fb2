#include "view/delta/encoding.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "table/dictionary/encoding.h"
#include "view/delta/linear.h"

namespace freshet::view {

using plan::ExprPtr;
using plan::NodePtr;

namespace {

NodePtr OverValues(const plan::Node& node, const plan::Node& dictionary, plan::ColumnMaker& maker) {
  std::vector<plan::NamedExpr> values;
  const auto name = [&](const ExprPtr& term) -> ExprPtr {
    // A sketch of one value is far wider than the value.
    if (term->type.IsSketch() && term->args.size() == 1) return nullptr;
    const std::set<plan::ColumnId> used = plan::ColumnsUsed(term);
    const auto is_used = [&](const plan::Column& column) { return used.contains(column.id); };
    if (std::ranges::none_of(dictionary.columns, is_used)) return term;
    const auto same = std::ranges::find_if(
        values, [&](const plan::NamedExpr& value) { return plan::SameExpr(value.expr, term); });
    return plan::MakeColumn(
        (same != values.end() ? *same : values.emplace_back(maker.Name(term))).column);
  };
  plan::Aggregate aggregate = *node.As<plan::Aggregate>();
  for (plan::NamedExpr& key : aggregate.keys) key.expr = plan::ReplaceExprs(key.expr, name);
  for (plan::AggregateCall& call : aggregate.calls) {
    if (call.filter) continue;
    for (ExprPtr& arg : call.args) arg = plan::ReplaceExprs(arg, name);
  }
  return plan::MakeAggregation(plan::Extend(node.inputs.front(), values), std::move(aggregate));
}

}  // namespace

NodePtr ProjectLookups(const NodePtr& root, plan::ColumnMaker& maker) {
  return plan::ReplaceNodes(root, [&](const NodePtr& node) {
    if (!node->As<plan::Aggregate>()) return node;
    const plan::Node& join = BelowLinear(*node->inputs.front());
    return plan::LookupOf(join) == plan::Lookup::kNone ? node
                                                       : OverValues(*node, *join.inputs[1], maker);
  });
}

void CheckLookups(const plan::Node& root) {
  int parted = 0;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    parted += node.As<plan::Scan>() && node.As<plan::Scan>()->lookup != plan::Lookup::kNone;
    parted -= plan::LookupOf(node) != plan::Lookup::kNone;
  });
  if (parted > 0) Fail(ErrorKind::kUnsupported, "a dictionary's key that an outer query supplies");
}

Rows Encoded(Workspace& workspace, const plan::Node& join, const Feed& left) {
  if (left.empty()) return {plan::MakeEmpty(join.columns)};
  const plan::Node& dictionary = *join.inputs[1];
  const auto ids = workspace.tables().Encode(dictionary, KeysIn(join, left));
  if (ids->has_leaf()) {
    return Joined(plan::JoinKind::kLeft, workspace.Read(left), {ids->Leaf(dictionary)},
                  join.As<plan::Join>()->condition);
  }
  std::vector<std::string> key;
  for (const ExprPtr& part : plan::KeysOf(join)) key.push_back(plan::PrintExpr(part));
  Feed joined = left;
  joined.columns.append_range(dictionary.columns);
  joined.read = ids->WithIds(dictionary, key, left.read);
  return workspace.Read(joined);
}

table::Keys KeysIn(const plan::Node& join, const Feed& left) {
  const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
    return SelectKeys(join, left.read(reader, batch));
  };
  const auto select = [&left, read](scan::Reader& reader) {
    return read(reader, scan::Batch::All(left.inputs()));
  };
  return {.select = select,
          .most_rows = left.Rows(),
          .inputs = left.inputs(),
          .read = read,
          .needs_leaf = false};
}

std::string SelectKeys(const plan::Node& join, const std::string& left) {
  std::vector<std::string> keys;
  for (const ExprPtr& key : plan::KeysOf(join))
    keys.push_back(Format("{} AS v{}", plan::PrintExpr(key), keys.size()));
  return Format("SELECT {} FROM ({})", Join(keys, ", "), left);
}

}  // namespace freshet::view
