#include "view/key_trace.h"

#include <algorithm>
#include <set>

#include "plan/clock.h"
#include "plan/definitions.h"
#include "plan/walk.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using Key = std::vector<ExprPtr>;

// Continues in an input of the node, provided that the key uses only columns that are made of it.
std::optional<ScanKeys> TraceInto(const plan::Node& node, const plan::Node& input, Key key) {
  const plan::Definitions definitions = plan::DefinitionsOf(node, input);
  for (ExprPtr& part : key) {
    const auto is_known = [&](plan::ColumnId id) { return definitions.contains(id); };
    if (!std::ranges::all_of(plan::ColumnsUsed(part), is_known)) return std::nullopt;
    part = plan::SubstituteColumns(part, definitions);
    if (plan::HasSubquery(part) || plan::IsVolatile(part) || plan::ReadsClock(part))
      return std::nullopt;
  }
  return TraceKey(input, std::move(key));
}

// Only through a side whose rows are never padded with NULLs.
std::optional<ScanKeys> TraceJoin(const plan::Node& node, plan::JoinKind kind, const Key& key) {
  using enum plan::JoinKind;
  std::optional<ScanKeys> keys;
  if (kind != kRight && kind != kFull) keys = TraceInto(node, *node.inputs[0], key);
  if (!keys && (kind == kRight || kind == kInner)) {
    keys = TraceInto(node, *node.inputs[1], key);
  }
  return keys;
}

std::optional<ScanKeys> TraceSet(const plan::Node& node, const Key& key) {
  ScanKeys keys;
  for (const plan::NodePtr& input : node.inputs) {
    std::optional<ScanKeys> branch = TraceInto(node, *input, key);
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
    return TraceInto(node, input, key);
  }
  const auto keeps_key = [&](const Key& partition) {
    return std::ranges::all_of(
        key, [&](const auto& part) { return plan::DependsOnlyOn(part, partition); });
  };
  const auto* top = node.As<plan::TopK>();
  if (top ? !keeps_key(top->partition)
          : !std::ranges::all_of(node.As<plan::Window>()->calls, keeps_key,
                                 &plan::WindowCall::partition)) {
    return std::nullopt;
  }
  return TraceInto(node, input, key);
}

}  // namespace

std::optional<ScanKeys> TraceKey(const plan::Node& node, Key key) {
  if (node.As<plan::Scan>()) return ScanKeys{{&node, std::move(key)}};
  if (node.As<plan::Values>()) return std::nullopt;
  if (node.As<plan::SetOperation>()) return TraceSet(node, key);
  if (const auto* join = node.As<plan::Join>()) return TraceJoin(node, join->kind, key);
  if (node.As<plan::Aggregate>() || node.As<plan::Window>() || node.As<plan::TopK>()) {
    std::optional<ScanKeys> keys = TraceGroups(node, key);
    if (keys) keys->emplace(&node, std::move(key));
    return keys;
  }
  const auto* sort = node.As<plan::Sort>();
  if (sort && (sort->limit || sort->offset > 0)) return std::nullopt;
  return TraceInto(node, *node.inputs.front(), std::move(key));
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
