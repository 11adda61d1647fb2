#include "view/key_trace.h"

#include <algorithm>
#include <set>

#include "plan/clock.h"
#include "plan/walk.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using Key = std::vector<ExprPtr>;
using Replacements = std::map<plan::ColumnId, ExprPtr>;

Replacements Definitions(const std::vector<plan::NamedExpr>& items) {
  Replacements replacements;
  for (const plan::NamedExpr& item : items) replacements[item.column.id] = item.expr;
  return replacements;
}

Replacements Identity(const plan::Node& node) {
  Replacements replacements;
  for (const plan::Column& column : node.columns)
    replacements[column.id] = plan::MakeColumn(column);
  return replacements;
}

// Continues in `input`, provided that the key uses only the columns that `replacements` has.
std::optional<ScanKeys> TraceInto(const plan::Node& input, Key key,
                                  const Replacements& replacements) {
  for (ExprPtr& part : key) {
    const auto is_known = [&](plan::ColumnId id) { return replacements.contains(id); };
    if (!std::ranges::all_of(plan::ColumnsUsed(part), is_known)) return std::nullopt;
    part = plan::SubstituteColumns(part, replacements);
    if (plan::HasSubquery(part) || plan::IsVolatile(part) || plan::ReadsClock(part))
      return std::nullopt;
  }
  return TraceKey(input, std::move(key));
}

// Only through a side whose rows are never padded with NULLs.
std::optional<ScanKeys> TraceJoin(const plan::Node& node, plan::JoinKind kind, const Key& key) {
  using enum plan::JoinKind;
  std::optional<ScanKeys> keys;
  if (kind != kRight && kind != kFull)
    keys = TraceInto(*node.inputs[0], key, Identity(*node.inputs[0]));
  if (!keys && (kind == kRight || kind == kInner)) {
    keys = TraceInto(*node.inputs[1], key, Identity(*node.inputs[1]));
  }
  return keys;
}

// Rows of one window partition must all have the same key.
bool StaysInPartitions(const Key& partition, const ExprPtr& part) {
  const auto same = [&](const ExprPtr& expr) { return plan::SameExpr(expr, part); };
  if (std::ranges::any_of(partition, same)) return true;
  return part->kind != plan::ExprKind::kColumn &&
         std::ranges::all_of(part->args,
                             [&](const auto& arg) { return StaysInPartitions(partition, arg); });
}

std::optional<ScanKeys> TraceSet(const plan::Node& node, const Key& key) {
  ScanKeys keys;
  for (const plan::NodePtr& input : node.inputs) {
    Replacements replacements;
    for (size_t i = 0; i < node.columns.size(); ++i) {
      replacements[node.columns[i].id] = plan::MakeColumn(input->columns[i]);
    }
    std::optional<ScanKeys> branch = TraceInto(*input, key, replacements);
    if (!branch) return std::nullopt;
    keys.merge(*branch);
  }
  return keys;
}

// Through an operator that works on groups of rows, each of which must have one value of the key.
std::optional<ScanKeys> TraceGroups(const plan::Node& node, const Key& key) {
  const plan::Node& input = *node.inputs.front();
  if (const auto* aggregate = node.As<plan::Aggregate>()) {
    if (aggregate->keys.empty()) return std::nullopt;
    return TraceInto(input, key, Definitions(aggregate->keys));
  }
  const auto keeps_key = [&](const Key& partition) {
    return std::ranges::all_of(
        key, [&](const auto& part) { return StaysInPartitions(partition, part); });
  };
  const auto* top = node.As<plan::TopK>();
  if (top ? !keeps_key(top->partition)
          : !std::ranges::all_of(node.As<plan::Window>()->calls, keeps_key,
                                 &plan::WindowCall::partition)) {
    return std::nullopt;
  }
  return TraceInto(input, key, Identity(input));
}

}  // namespace

std::optional<ScanKeys> TraceKey(const plan::Node& node, Key key) {
  if (node.As<plan::Scan>()) return ScanKeys{{&node, std::move(key)}};
  if (node.As<plan::Values>()) return std::nullopt;
  if (node.As<plan::SetOperation>()) return TraceSet(node, key);
  if (const auto* join = node.As<plan::Join>()) return TraceJoin(node, join->kind, key);

  const plan::Node& input = *node.inputs.front();
  if (const auto* project = node.As<plan::Project>()) {
    return TraceInto(input, std::move(key), Definitions(project->items));
  }
  if (node.As<plan::Aggregate>() || node.As<plan::Window>() || node.As<plan::TopK>()) {
    std::optional<ScanKeys> keys = TraceGroups(node, key);
    if (keys) keys->emplace(&node, std::move(key));
    return keys;
  }
  const auto* sort = node.As<plan::Sort>();
  if (sort && (sort->limit || sort->offset > 0)) return std::nullopt;
  return TraceInto(input, std::move(key), Identity(input));
}

std::optional<ScanKeys> TracePartitionKey(const plan::Node& root,
                                          const iceberg::TableMetadata& view) {
  Key key;
  for (const iceberg::PartitionField& field : view.DefaultSpec().fields) {
    const std::vector<iceberg::Field>& fields = view.CurrentSchema().fields;
    key.push_back(
        plan::MakeColumn(root.columns.at(view.FindField(field.source_id) - fields.data())));
  }
  return key.empty() ? std::nullopt : TraceKey(root, std::move(key));
}

std::optional<ScanKeys> FindSlicingKey(const plan::Node& root) {
  const plan::Node& node = BelowLinear(root);
  Key key;
  if (const auto* aggregate = node.As<plan::Aggregate>()) {
    for (const plan::NamedExpr& item : aggregate->keys)
      key.push_back(plan::MakeColumn(item.column));
  } else if (const auto* window = node.As<plan::Window>()) {
    key = window->calls.front().partition;
  }
  // Any part of the key will do, so take as much of it as can be traced together.
  Key traceable;
  std::optional<ScanKeys> keys;
  for (const ExprPtr& part : key) {
    traceable.push_back(part);
    if (std::optional<ScanKeys> traced = TraceKey(node, traceable)) {
      keys = std::move(traced);
    } else {
      traceable.pop_back();
    }
  }
  return keys;
}

}  // namespace freshet::view
