#include "iceberg/filter.h"

#include <algorithm>

namespace freshet::iceberg {
namespace {

Filter Combine(FilterOp op, FilterOp neutral, FilterOp decisive, std::vector<Filter> operands) {
  Filter combined{.op = op};
  for (Filter& operand : operands) {
    if (operand.op == decisive) return {.op = decisive};
    if (operand.op == op) {
      for (Filter& child : operand.children) combined.children.push_back(std::move(child));
    } else if (operand.op != neutral) {
      combined.children.push_back(std::move(operand));
    }
  }
  if (combined.children.empty()) return {.op = neutral};
  if (combined.children.size() == 1) return std::move(combined.children.front());
  return combined;
}

void CollectFieldIds(const Filter& filter, std::vector<int>& ids) {
  if (filter.op >= FilterOp::kEq) ids.push_back(filter.field_id);
  for (const Filter& child : filter.children) CollectFieldIds(child, ids);
}

}  // namespace

Filter Filter::Leaf(int field_id, FilterOp op, std::vector<Value> values) {
  return {.op = op, .field_id = field_id, .values = std::move(values)};
}

Filter Filter::And(std::vector<Filter> operands) {
  return Combine(FilterOp::kAnd, FilterOp::kTrue, FilterOp::kFalse, std::move(operands));
}

Filter Filter::Or(std::vector<Filter> operands) {
  return Combine(FilterOp::kOr, FilterOp::kFalse, FilterOp::kTrue, std::move(operands));
}

std::vector<int> FieldIds(const Filter& filter) {
  std::vector<int> ids;
  CollectFieldIds(filter, ids);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace freshet::iceberg
