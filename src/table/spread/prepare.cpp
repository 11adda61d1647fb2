#include "table/spread/prepare.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "plan/rewrite/join_order.h"
#include "plan/rewrite/rewrites.h"
#include "plan/rewrite/subqueries.h"
#include "plan/rewrite/ties.h"
#include "plan/walk.h"
#include "table/spread/leaves.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::NodePtr;

bool AnyNode(const plan::Node& root, bool (*test)(const plan::Node&)) {
  bool found = false;
  plan::VisitNodes(root, [&](const plan::Node& node) { found |= test(node); });
  return found;
}

bool HasOwnSubquery(const plan::Node& node) {
  return std::ranges::any_of(plan::ExprsOf(node), plan::HasSubquery);
}

// As joins, a subquery and the conditions beside it may be evaluated more than once.
bool HasVolatileSubquery(const plan::Node& node) {
  return HasOwnSubquery(node) && std::ranges::any_of(plan::ExprsOf(node), [&](const ExprPtr& expr) {
           return plan::IsVolatile(expr) && (plan::HasSubquery(expr) || !node.As<plan::Project>());
         });
}

bool IsVolatileWindow(const plan::Node& node) {
  return node.As<plan::Window>() && std::ranges::any_of(plan::ExprsOf(node), plan::IsVolatile);
}

// Those joins also read the subquery's rows, and the rows around it, several times. This makes sure
// that each reading gives the same.
class Steadier {
 public:
  Steadier(const SettleRows& settle, plan::ColumnMaker& maker) : settle_(settle), maker_(maker) {}

  NodePtr Steady(const NodePtr& node, bool is_read_again) {
    if (is_read_again && !IsRepeatableStep(*node)) return settle_(node);
    if (node->As<plan::Scan>()) return node;
    std::vector<NodePtr> inputs = node->inputs;
    for (NodePtr& input : inputs) input = Steady(input, is_read_again || HasOwnSubquery(*node));
    plan::Operator op = node->op;
    plan::ChangeExprs(op, [&](ExprPtr& expr) { expr = InSubqueries(expr); });
    return plan::MakeNode(std::move(op), std::move(inputs), node->columns);
  }

 private:
  // A subquery may mention the outer row, so only its leaves can be evaluated beforehand.
  ExprPtr InSubqueries(const ExprPtr& expr) {
    return plan::ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (!part->subquery) return nullptr;
      std::vector<ExprPtr> args = part->args;
      for (ExprPtr& arg : args) arg = InSubqueries(arg);
      const NodePtr rows = plan::ReplaceNodes(part->subquery, [&](const NodePtr& node) {
        return node->As<plan::Scan>() ? Steady(node, /*is_read_again=*/true) : node;
      });
      return plan::MakeSubquery(part->kind, plan::BreakTies(rows, maker_), std::move(args));
    });
  }

  const SettleRows& settle_;
  plan::ColumnMaker& maker_;
};

// `order_shows` if that of the node's own rows does.
bool InputOrderShows(const plan::Node& node, size_t input, bool order_shows) {
  if (const auto* join = node.As<plan::Join>()) {
    return order_shows && input == 0 && join->kind == plan::JoinKind::kLeft;
  }
  if (const auto* aggregate = node.As<plan::Aggregate>()) {
    return !IsRepeatableStep(node) && !std::ranges::all_of(aggregate->calls, [](const auto& call) {
      return call.column.type.IsSketch() || !call.order.empty();
    });
  }
  if (const auto* sort = node.As<plan::Sort>()) return sort->keys.empty();
  if (const auto* window = node.As<plan::Window>()) {
    return std::ranges::any_of(window->calls, [](const auto& call) { return call.order.empty(); });
  }
  return order_shows;
}

NodePtr DropIdleSorts(const NodePtr& node, bool order_shows) {
  const auto* sort = node->As<plan::Sort>();
  if (sort && !sort->limit && sort->offset == 0 && !order_shows) {
    return DropIdleSorts(node->inputs.front(), false);
  }
  if (node->inputs.empty()) return node;
  std::vector<NodePtr> inputs = node->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = DropIdleSorts(inputs[i], InputOrderShows(*node, i, order_shows));
  }
  return plan::WithInputs(*node, std::move(inputs));
}

NodePtr Rewritten(const NodePtr& root, bool keeps_order, plan::ColumnMaker& maker) {
  NodePtr node = Unshare(RemoveSubqueries(root, maker), maker);
  node = DropIdleSorts(CountSetOperations(node, maker), keeps_order);
  node = PushDownConditions(SimplifyOuterJoins(StackWindows(node)));
  node = AvoidCrossJoins(node);
  // A TopK evaluates its order once more.
  if (!AnyNode(*node, IsVolatileWindow)) node = FindTopK(node);
  return NarrowInputs(node);
}

}  // namespace

PreparedTree Prepare(const NodePtr& tree, bool keeps_order, const SettleRows& settle,
                     plan::ColumnMaker& maker) {
  if (AnyNode(*tree, HasVolatileSubquery)) return {tree, "a subquery with a random value"};
  const NodePtr steady =
      AnyNode(*tree, HasOwnSubquery) ? Steadier(settle, maker).Steady(tree, false) : tree;
  try {
    return {Rewritten(steady, keeps_order, maker)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return {steady, error.what()};
  }
}

}  // namespace freshet::table
