#include "view/delta/clock.h"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/calls.h"
#include "plan/clock.h"
#include "plan/column_filter.h"
#include "plan/walk.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using plan::IsCall;
using plan::MakeCall;

// Has the engine compute those constants that are not literals yet, as only literals prune.
void Compute(Workspace& workspace, std::vector<ExprPtr>& constants) {
  std::vector<ExprPtr*> places;
  std::vector<plan::NamedExpr> items;
  for (ExprPtr& constant : constants) {
    if (constant->IsLiteral() || !constant->type.HasOrder()) continue;
    places.push_back(&constant);
    items.push_back(workspace.maker().Name(constant));
  }
  if (items.empty()) return;
  const plan::NodePtr one_row = plan::MakeNode(plan::Values{.rows = {{}}}, {});
  const auto all = [](const std::string& rows) { return rows; };
  const Row row = workspace.Ask(plan::MakeProject(one_row, items), all).front();
  for (size_t i = 0; i < items.size(); ++i) {
    *places[i] = plan::MakeLiteral(row[i], items[i].column.type);
  }
}

// The node at the two times. They differ in constants only.
std::pair<plan::NodePtr, plan::NodePtr> AtBothTimes(Evaluator& evaluator, const plan::Node& node) {
  const std::vector<ExprPtr> terms = plan::OwnClockTerms(node);
  std::vector<ExprPtr> values;
  values.reserve(2 * terms.size());
  for (const ExprPtr& term : terms) {
    values.push_back(plan::AtTime(term, evaluator.before()));
    values.push_back(plan::AtTime(term, evaluator.now()));
  }
  Compute(evaluator.workspace(), values);
  const auto at = [&](size_t time) {
    const auto value_of = [&](const ExprPtr& part) -> ExprPtr {
      const auto found = std::ranges::find(terms, part);
      return found == terms.end() ? nullptr : values[2 * (found - terms.begin()) + time];
    };
    plan::Operator op = node.op;
    plan::ChangeExprs(op, [&](ExprPtr& expr) { expr = plan::ReplaceExprs(expr, value_of); });
    return plan::MakeNode(std::move(op), node.inputs);
  };
  return {at(0), at(1)};
}

// Whether `b` is NULL only where `a` is.
bool IsNullAlike(const ExprPtr& a, const ExprPtr& b) {
  if (plan::SameExpr(a, b)) return true;
  if (b->IsLiteral()) return !IsNull(b->value);
  const auto is_strict = [&](const char* name) { return IsCall(*a, name); };
  return std::ranges::any_of(std::array{"=", "!=", "<", "<=", ">", ">=", "not"}, is_strict) &&
         std::ranges::equal(a->args, b->args, IsNullAlike);
}

// Where `a` is true and `b`, the same condition at another time, is not. It is spelt out down to
// the comparisons that differ, each as the range between its two bounds. REQUIRES: they differ.
ExprPtr OnlyFirst(const ExprPtr& a, const ExprPtr& b, bool& prunes) {
  const ExprPtr fails = MakeCall(
      "not", {IsNullAlike(a, b) ? b : MakeCall("<=>", {b, plan::MakeLiteral(true, kBoolean)})});
  if (!IsCall(*a, "and") && !IsCall(*a, "or")) {
    prunes &= plan::ColumnFilter(fails).op != iceberg::FilterOp::kTrue;
    return MakeCall("and", {a, fails});
  }
  std::vector<ExprPtr> causes;
  for (size_t i = 0; i < a->args.size(); ++i) {
    if (plan::SameExpr(a->args[i], b->args[i])) continue;
    causes.push_back(OnlyFirst(a->args[i], b->args[i], prunes));
  }
  return MakeCall("and", {IsCall(*a, "and") ? a : fails, MakeCall("or", std::move(causes))});
}

// The present rows that have come to pass the filter, less those that have ceased to.
Rows Aged(Evaluator& evaluator, const plan::NodePtr& input, const ExprPtr& before,
          const ExprPtr& now) {
  bool prunes = true;
  const ExprPtr moved =
      MakeCall("or", {OnlyFirst(now, before, prunes), OnlyFirst(before, now, prunes)});
  if (!prunes) {
    evaluator.NoteWholeRead(*input, "a condition on the clock is no range of a column");
  }
  Rows rows = evaluator.Present(plan::MakeFilter(input, moved));
  rows.weight = MakeCall("if", {now, rows.weight, Negated(rows).weight});
  return rows;
}

}  // namespace

Rows ClockChange(Evaluator& evaluator, const plan::Node& node) {
  plan::ColumnMaker& maker = evaluator.workspace().maker();
  const plan::NodePtr& input = node.inputs.front();
  const auto [before, now] = AtBothTimes(evaluator, node);
  std::vector<Rows> terms = {Apply(before->op, evaluator.Change(input), maker)};
  if (std::ranges::equal(plan::ExprsOf(*before), plan::ExprsOf(*now), plan::SameExpr)) {
    return terms.front();
  }
  if (const auto* filter = before->As<plan::Filter>()) {
    terms.push_back(Aged(evaluator, input, filter->condition, now->As<plan::Filter>()->condition));
  } else {
    evaluator.NoteWholeRead(*input, "a value computed from the clock changes in every row");
    terms.push_back(evaluator.Present(now));
    terms.push_back(Negated(evaluator.Present(before)));
  }
  return Sum(node.columns, terms, maker);
}

bool ClockMatters(const plan::Node& root, const plan::Environment& before,
                  const plan::Environment& now) {
  return std::ranges::any_of(plan::ClockTerms(root), [&](const ExprPtr& term) {
    return !plan::SameExpr(plan::AtTime(term, before), plan::AtTime(term, now));
  });
}

}  // namespace freshet::view
