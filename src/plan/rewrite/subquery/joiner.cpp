#include "plan/rewrite/subquery/joiner.h"

#include <algorithm>

#include "plan/calls.h"
#include "plan/rewrite/subquery/decorrelate.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

ExprPtr Truth(bool value) { return MakeLiteral(value, kBoolean); }

ExprPtr IsNullCall(const ExprPtr& value) { return MakeCall("is_null", {value}); }

ExprPtr AnyNull(std::vector<ExprPtr> values) {
  for (ExprPtr& value : values) value = IsNullCall(value);
  return values.size() == 1 ? values.front() : MakeCall("or", std::move(values));
}

std::vector<ExprPtr> Equalities(const std::vector<ExprPtr>& left, std::vector<ExprPtr> right) {
  for (size_t i = 0; i < right.size(); ++i) right[i] = MakeCall("=", {left[i], right[i]});
  return right;
}

bool KeepsFirstRow(const Node& node) {
  const auto* sort = node.As<Sort>();
  return sort && sort->offset == 0 && sort->limit != 0;
}

// Whether the tree only filters and projects a row that always exists.
bool IsSingleRow(const Node& node) {
  if (const auto* aggregate = node.As<Aggregate>()) return aggregate->keys.empty();
  if (const auto* values = node.As<Values>()) return values->rows.size() == 1;
  return (node.As<Project>() || node.As<Filter>() || KeepsFirstRow(node)) &&
         IsSingleRow(*node.inputs[0]);
}

bool IsLimitedToOneRow(const Node& node) {
  if (const auto* sort = node.As<Sort>()) return sort->limit && *sort->limit <= 1;
  return (node.As<Project>() || node.As<Filter>()) && IsLimitedToOneRow(*node.inputs[0]);
}

// A tree that has rows exactly where the EXISTS or IN is true.
NodePtr Witnesses(const Expr& expr, const std::vector<ExprPtr>& args) {
  NodePtr node = expr.subquery;
  if (!args.empty()) return MakeFilter(node, AllOf(Equalities(args, Refer(node->columns))));
  while (node->As<Project>() || KeepsFirstRow(*node) ||
         (node->As<Aggregate>() && !node->As<Aggregate>()->keys.empty())) {
    node = node->inputs[0];
  }
  return node;
}

}  // namespace

ExprPtr SubqueryJoiner::Replace(const ExprPtr& expr, bool only_truth) {
  if (!HasSubquery(expr)) return expr;
  ExprPtr& result = replaced_[{expr, only_truth}];
  if (result) return result;
  const bool passes_truth = only_truth && (IsCall(*expr, "and") || IsCall(*expr, "or"));
  std::vector<ExprPtr> args = expr->args;
  for (ExprPtr& arg : args) arg = Replace(arg, passes_truth);

  if (!expr->subquery) return result = MakeTypedCall(expr->function, std::move(args), expr->type);
  if (IsSingleRow(*expr->subquery)) return result = OfSingleRow(*expr, args);
  if (expr->kind == ExprKind::kScalarSubquery) return result = Scalar(expr->subquery);
  const ExprPtr found = HasRows(Witnesses(*expr, args));
  if (expr->kind == ExprKind::kExists || only_truth) return result = found;
  return result = MakeCall("case", {found, Truth(true), Undecided(expr->subquery, args),
                                    MakeNull(kBoolean), Truth(false)});
}

void SubqueryJoiner::Require(const ExprPtr& conjunct) {
  const Expr* test = conjunct.get();
  bool is_negated = false;
  for (; IsCall(*test, "not"); test = test->args[0].get()) is_negated = !is_negated;

  ExprPtr rest = conjunct;
  if (test->subquery && test->kind != ExprKind::kScalarSubquery && !IsSingleRow(*test->subquery)) {
    std::vector<ExprPtr> args = test->args;
    for (ExprPtr& arg : args) arg = Replace(arg);
    Correlated rows = Decorrelate(Witnesses(*test, args), Outer());
    // A join without a condition would revisit every row at each change to the subquery.
    if (!rows.conditions.empty()) {
      node_ = MakeJoin(is_negated ? JoinKind::kAnti : JoinKind::kSemi, node_, rows.node,
                       AllOf(std::move(rows.conditions)));
      if (!is_negated || args.empty()) return;
      rest = MakeCall("not", {Undecided(test->subquery, args)});
    }
  }
  rest = Replace(rest, true);
  node_ = MakeFilter(node_, rest);
}

std::vector<ExprPtr> SubqueryJoiner::Attach(JoinKind kind, Correlated rows,
                                            const std::vector<ExprPtr>& values) {
  std::vector<NamedExpr> items;
  items.reserve(values.size());
  for (const ExprPtr& value : values) items.push_back(maker_.Name(value));
  rows = Carry(std::move(rows), std::move(items), maker_);
  if (!rows.conditions.empty()) kind = JoinKind::kLeft;
  node_ = MakeJoin(kind, node_, rows.node, AllOf(std::move(rows.conditions)));
  return Refer(std::span(rows.node->columns).first(values.size()));
}

// What lies above the aggregate is evaluated after the join, where a group without rows has its
// values too.
SubqueryJoiner::SingleRow SubqueryJoiner::JoinSingleRow(const NodePtr& subquery) {
  SingleRow row;
  if (const auto* values = subquery->As<Values>()) {
    for (size_t i = 0; i < subquery->columns.size(); ++i) {
      row.values[subquery->columns[i].id] = values->rows[0][i];
    }
    return row;
  }
  if (const auto* aggregate = subquery->As<Aggregate>()) {
    if (aggregate->calls.empty()) return row;
    const std::vector<ExprPtr> values =
        Attach(JoinKind::kInner, DecorrelateGroups(subquery->inputs[0], *aggregate, Outer()),
               Refer(subquery->columns));
    for (size_t i = 0; i < values.size(); ++i) {
      row.values[subquery->columns[i].id] = OrEmptyValue(aggregate->calls[i], values[i]);
    }
    return row;
  }
  row = JoinSingleRow(subquery->inputs[0]);
  if (const auto* filter = subquery->As<Filter>()) {
    row.conditions.push_back(SubstituteColumns(filter->condition, row.values));
  } else if (const auto* project = subquery->As<Project>()) {
    Substitution values;
    for (const auto& [column, expr] : project->items) {
      values[column.id] = SubstituteColumns(expr, row.values);
    }
    row.values = std::move(values);
  }
  return row;
}

ExprPtr SubqueryJoiner::OfSingleRow(const Expr& expr, const std::vector<ExprPtr>& args) {
  SingleRow row = JoinSingleRow(expr.subquery);
  std::vector<ExprPtr> values = Refer(expr.subquery->columns);
  for (ExprPtr& value : values) value = SubstituteColumns(value, row.values);
  const bool is_scalar = expr.kind == ExprKind::kScalarSubquery;
  ExprPtr value = is_scalar      ? values.front()
                  : args.empty() ? Truth(true)
                                 : AllOf(Equalities(args, std::move(values)));
  if (row.conditions.empty()) return value;
  return MakeCall("if", {AllOf(std::move(row.conditions)), std::move(value),
                         is_scalar ? MakeNull(expr.type) : Truth(false)});
}

ExprPtr SubqueryJoiner::Scalar(const NodePtr& subquery) {
  const ExprPtr value = MakeColumn(subquery->columns.front());
  if (IsLimitedToOneRow(*subquery)) {
    return Attach(JoinKind::kLeft, Decorrelate(subquery, Outer()), {value}).front();
  }
  const AggregateCall count = MakeAggregate("count", {}, maker_.Make(kBigInt).id);
  // Users cannot ask for the least of nested values, but of one value it is that value.
  const AggregateCall only{.column = maker_.Make(value->type),
                           .function = &ResolveFunction("min", {value}),
                           .args = {value}};
  // A left join even without a condition, so that no filter can take the check below it.
  const std::vector<ExprPtr> values =
      Attach(JoinKind::kLeft, DecorrelateGroups(subquery, {.calls = {count, only}}, Outer()),
             {MakeCall(">", {MakeColumn(count.column), MakeInteger(1)}), MakeColumn(only.column)});
  return MakeSingleRowCheck(values[0], values[1]);
}

// The counts stay below the join, so only one that crosses zero is a change to it.
std::vector<ExprPtr> SubqueryJoiner::AnyRow(const NodePtr& subquery,
                                            const std::vector<ExprPtr>& tests) {
  Aggregate counts;
  std::vector<ExprPtr> answers;
  answers.reserve(tests.size());
  for (const ExprPtr& test : tests) {
    AggregateCall& count =
        counts.calls.emplace_back(MakeAggregate("count", {}, maker_.Make(kBigInt).id));
    count.filter = test;
    answers.push_back(MakeCall(">", {MakeColumn(count.column), MakeInteger(0)}));
  }
  Correlated rows = DecorrelateGroups(subquery, std::move(counts), Outer());
  const bool may_be_padded = !rows.conditions.empty();
  answers = Attach(JoinKind::kInner, std::move(rows), answers);
  for (ExprPtr& answer : answers) {
    if (may_be_padded) answer = MakeCall("coalesce", {answer, Truth(false)});
  }
  return answers;
}

ExprPtr SubqueryJoiner::Undecided(const NodePtr& subquery, const std::vector<ExprPtr>& args) {
  const std::vector<ExprPtr> items = Refer(subquery->columns);
  if (args.size() == 1) {
    const std::vector<ExprPtr> has = AnyRow(subquery, {AnyNull(items), nullptr});
    return MakeCall("or", {has[0], MakeCall("and", {AnyNull(args), has[1]})});
  }
  // No equality finds these pairs, but one side of each has a NULL, and such rows are few.
  const ExprPtr unknown = IsNullCall(AllOf(Equalities(args, items)));
  const auto among = [&](const std::vector<ExprPtr>& side) {
    return HasRows(MakeFilter(subquery, AllOf({AnyNull(side), unknown})));
  };
  return MakeCall("or", {among(items), among(args)});
}

}  // namespace freshet::plan
