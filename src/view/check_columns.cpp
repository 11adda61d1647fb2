#include "view/check_columns.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/strings.h"
#include "plan/functions/function.h"
#include "plan/walk.h"
#include "scan/declared_types.h"
#include "scan/terms.h"

namespace freshet::view {
namespace {

// Only under OVER are sums of doubles rounded at each step.
bool RoundsByOrder(const plan::AggregateCall& call, bool is_over) {
  if (!is_over) return false;
  const std::string& name = call.function->names.front();
  if (name == "sum" || name == "avg") return call.args.front()->type == kDouble;
  return name.contains("var") || name.starts_with("stddev") || name == "corr";
}

bool MakesPercentile(const plan::AggregateCall& call, bool /*is_over*/) {
  return call.function->names.front() == "percentile_union";
}

// The results of some calls, and all columns that are computed from them.
class Descendants {
 public:
  using IsOrigin = bool (*)(const plan::AggregateCall& call, bool is_over);

  Descendants(const plan::Node& root, IsOrigin is_origin) : is_origin_(is_origin) {
    std::vector<const plan::Node*> nodes;
    plan::VisitNodes(root, [&](const plan::Node& node) { nodes.push_back(&node); });
    // A correlated subquery may come before what it reads.
    for (size_t known = SIZE_MAX; known != ids_.size();) {
      known = ids_.size();
      for (const plan::Node* node : nodes | std::views::reverse) Spread(*node);
    }
  }

  bool Has(const plan::Column& column) const { return ids_.contains(column.id); }

  bool AreIn(const plan::ExprPtr& expr) const {
    bool found = false;
    plan::VisitExprs(expr, [&](const plan::Expr& part) {
      found |= part.kind == plan::ExprKind::kColumn && ids_.contains(part.column);
      found |= part.subquery && AreAmong(part.subquery->columns);
    });
    return found;
  }

  bool AreAmong(std::span<const plan::Column> columns) const {
    return std::ranges::any_of(columns, std::bind_front(&Descendants::Has, this));
  }

 private:
  void Follow(const plan::Column& column, const plan::ExprPtr& expr) {
    if (AreIn(expr)) ids_.insert(column.id);
  }

  void FollowCall(const plan::AggregateCall& call, bool is_over) {
    if (is_origin_(call, is_over)) ids_.insert(call.column.id);
    for (const plan::ExprPtr& arg : call.args) Follow(call.column, arg);
    for (const plan::SortKey& key : call.order) Follow(call.column, key.expr);
    if (call.filter) Follow(call.column, call.filter);
  }

  void Spread(const plan::Node& node) {
    if (const auto* project = node.As<plan::Project>()) {
      for (const plan::NamedExpr& item : project->items) Follow(item.column, item.expr);
    } else if (const auto* aggregate = node.As<plan::Aggregate>()) {
      for (const plan::NamedExpr& key : aggregate->keys) Follow(key.column, key.expr);
      for (const plan::AggregateCall& call : aggregate->calls) FollowCall(call, false);
    } else if (const auto* window = node.As<plan::Window>()) {
      for (const plan::WindowCall& over : window->calls) {
        FollowCall(over.call, true);
        for (const plan::ExprPtr& key : over.partition) Follow(over.call.column, key);
        for (const plan::SortKey& key : over.order) Follow(over.call.column, key.expr);
      }
    } else if (node.As<plan::SetOperation>()) {
      for (const plan::NodePtr& input : node.inputs) {
        for (size_t i = 0; i < node.columns.size(); ++i)
          Follow(node.columns[i], plan::MakeColumn(input->columns[i]));
      }
    }
  }

  IsOrigin is_origin_;
  std::set<plan::ColumnId> ids_;
};

// Whether those columns bear on which rows the node gives.
bool DecideRows(const Descendants& columns, const plan::Node& node) {
  if (node.As<plan::Project>() || node.As<plan::Window>()) return false;
  if (const auto* aggregate = node.As<plan::Aggregate>())
    return columns.AreAmong(std::span(node.columns).first(aggregate->keys.size()));
  if (const auto* set = node.As<plan::SetOperation>())
    return (set->kind != plan::SetKind::kUnion || !set->all) && columns.AreAmong(node.columns);
  // A LIMIT breaks ties by the whole row.
  if (const auto* sort = node.As<plan::Sort>())
    return (sort->limit || sort->offset > 0) && columns.AreAmong(node.columns);
  return std::ranges::any_of(plan::ExprsOf(node), std::bind_front(&Descendants::AreIn, &columns));
}

}  // namespace

std::vector<Match> MatchOfColumns(const plan::Node& root) {
  const Descendants rounded(root, RoundsByOrder);
  std::vector<Match> matches;
  matches.reserve(root.columns.size());
  for (const plan::Column& column : root.columns) {
    const bool is_rounded = column.type == kDouble && rounded.Has(column);
    matches.push_back(is_rounded ? Match::kRounded : Match::kExact);
  }
  return matches;
}

Estimates FindEstimates(const plan::Node& root) {
  const Descendants estimated(root, MakesPercentile);
  Estimates estimates;
  for (size_t i = 0; i < root.columns.size(); ++i) {
    if (estimated.Has(root.columns[i])) estimates.columns.push_back(i);
  }
  plan::VisitNodes(
      root, [&](const plan::Node& node) { estimates.decide_rows |= DecideRows(estimated, node); });
  return estimates;
}

std::string WithDigests(const iceberg::TableMetadata& view, const std::string& rows) {
  const scan::DeclaredTypes declared(view.properties);
  std::vector<std::string> digests;
  for (const iceberg::Field& field : view.CurrentSchema().fields) {
    const Type type = declared.Of(field).value();
    if (!type.IsSketch()) continue;
    digests.push_back(
        Format("'{0} of ' || octet_length({1}) || ' bytes with the hash ' || "
               "hex(freshet_fingerprint(0, {1}).hi) AS {1}",
               TypeName(type), scan::FieldName(field.id)));
  }
  if (digests.empty()) return rows;
  return Format("SELECT * REPLACE ({}) FROM ({})", Join(digests, ", "), rows);
}

}  // namespace freshet::view
