#include "plan/expr.h"

#include <algorithm>
#include <utility>

#include "plan/walk.h"

namespace freshet::plan {
namespace {

// Far above any limit on size, and far below overflow.
constexpr int64_t kSaturatedSize = int64_t{1} << 40;

void Include(Expr& whole, const Expr& part, int distance) {
  whole.size = std::min(whole.size + part.size, kSaturatedSize);
  whole.height = std::max(whole.height, part.height + distance);
}

void Include(Expr& whole, const Node& node, int distance) {
  whole.size += 1 + static_cast<int64_t>(node.columns.size());
  whole.height = std::max(whole.height, distance + 1);
  for (const ExprPtr& expr : ExprsOf(node)) Include(whole, *expr, distance + 1);
  for (const NodePtr& input : node.inputs) Include(whole, *input, distance + 1);
}

ExprPtr Measured(Expr expr) {
  for (const ExprPtr& arg : expr.args) Include(expr, *arg, 1);
  if (expr.subquery) Include(expr, *expr.subquery, 1);
  return std::make_shared<const Expr>(std::move(expr));
}

}  // namespace

ExprPtr MakeColumn(const Column& column) {
  return Measured({.kind = ExprKind::kColumn, .type = column.type, .column = column.id});
}

ExprPtr MakeLiteral(Value value, Type type) {
  return Measured({.kind = ExprKind::kLiteral, .type = type, .value = std::move(value)});
}

ExprPtr MakeTypedCall(const Function* function, std::vector<ExprPtr> args, Type type) {
  return Measured(
      {.kind = ExprKind::kCall, .type = type, .function = function, .args = std::move(args)});
}

ExprPtr MakeSubquery(ExprKind kind, NodePtr subquery, std::vector<ExprPtr> args) {
  const Type type = kind == ExprKind::kScalarSubquery ? subquery->columns.front().type : kBoolean;
  return Measured(
      {.kind = kind, .type = type, .args = std::move(args), .subquery = std::move(subquery)});
}

}  // namespace freshet::plan
