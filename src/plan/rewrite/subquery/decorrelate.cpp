#include "plan/rewrite/subquery/decorrelate.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/rewrite/limits.h"
#include "plan/rewrite/projections.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// It is volatile so that no rewrite moves it to rows that it was not meant for.
const Function& SingleRow() {
  static const Function kFunction{
      .names = {"single_row"},
      .sql =
          "CASE WHEN $1 THEN error('More than one row was returned by a subquery used as a "
          "value') ELSE $2 END",
      .is_volatile = true};
  return kFunction;
}

bool ChecksRows(const ExprPtr& expr) {
  return expr->function == &SingleRow() || std::ranges::any_of(expr->args, ChecksRows);
}

// One rule for each operator.
class Lifter {
 public:
  explicit Lifter(const OuterRows& outer) : outer_(outer), maker_(outer.maker()) {}

  Correlated Lift(const NodePtr& node) const {
    if (outer_.UsedIn(*node).empty()) return {node};
    return std::visit([&](const auto& op) { return Lift(op, *node); }, node->op);
  }

  Correlated Group(const NodePtr& input, Aggregate aggregate) const {
    Correlated rows = KeyedInput(input, aggregate);
    for (ExprPtr& condition : rows.conditions) {
      if (!Mentions(condition, *rows.node)) continue;
      const auto [inner, value] = *outer_.Split(condition, *rows.node);
      auto key = std::ranges::find_if(
          aggregate.keys, [&](const NamedExpr& known) { return SameExpr(known.expr, inner); });
      if (key == aggregate.keys.end()) key = aggregate.keys.insert(key, maker_.Name(inner));
      condition = MakeTypedCall(condition->function, {MakeColumn(key->column), value}, kBoolean);
    }
    return {MakeAggregation(rows.node, std::move(aggregate)), std::move(rows.conditions)};
  }

 private:
  // The operator's input, with a copy of each outer column that `op` mentions, which then uses it.
  template <typename Op>
  Correlated Input(const NodePtr& input, Op& op) const {
    Correlated rows = Lift(input);
    Node node{op};
    const std::vector<ExprPtr> exprs = ExprsOf(node);
    const std::set<ColumnId> wanted = outer_.UsedBy(exprs);
    Substitution copies;
    if (std::ranges::any_of(exprs, ChecksRows)) {
      // A row that no outer row asks for must not fail.
      copies = outer_.JoinDomain(rows, wanted, JoinKind::kInner);
    } else if (!wanted.empty()) {
      copies = outer_.Ground(rows, wanted);
    }
    ChangeExprs(node.op, [&](ExprPtr& expr) { expr = SubstituteColumns(expr, copies); });
    op = std::get<Op>(std::move(node.op));
    return rows;
  }

  // The same, and each condition that mentions the input is an equality.
  template <typename Op>
  Correlated KeyedInput(const NodePtr& input, Op& op) const {
    Correlated rows = Input(input, op);
    const auto is_key = [&](const ExprPtr& condition) {
      return !Mentions(condition, *rows.node) || outer_.Split(condition, *rows.node);
    };
    if (!std::ranges::all_of(rows.conditions, is_key)) outer_.Ground(rows, {});
    return rows;
  }

  void AddKeys(const Correlated& rows, std::vector<ExprPtr>& partition) const {
    for (const ExprPtr& condition : rows.conditions) {
      if (!Mentions(condition, *rows.node)) continue;
      partition.push_back(outer_.Split(condition, *rows.node)->inner);
    }
  }

  static Correlated Lift(const Scan&, const Node&) { std::unreachable(); }

  Correlated Lift(const Values&, const Node& node) const {
    return Lift(ValuesAsProjections(node, maker_));
  }

  Correlated Lift(Filter filter, const Node& node) const {
    Correlated rows =
        ChecksRows(filter.condition) ? Input(node.inputs[0], filter) : Lift(node.inputs[0]);
    outer_.Restrict(rows, Conjuncts(filter.condition));
    return rows;
  }

  Correlated Lift(Project project, const Node& node) const {
    Correlated rows = Input(node.inputs[0], project);
    return Carry(std::move(rows), std::move(project.items), maker_);
  }

  Correlated Lift(Unnest unnest, const Node& node) const {
    Correlated rows = Input(node.inputs[0], unnest);
    rows.node = MakeNode(std::move(unnest), {rows.node});
    return rows;
  }

  Correlated Lift(Aggregate aggregate, const Node& node) const {
    if (!aggregate.keys.empty()) return Group(node.inputs[0], std::move(aggregate));
    // Each outer row has its one row, also if it has no input.
    std::vector<NamedExpr> items;
    items.reserve(aggregate.calls.size());
    for (AggregateCall& call : aggregate.calls) {
      const Column shown = std::exchange(call.column, maker_.Make(call.column.type));
      items.push_back({shown, OrEmptyValue(call, MakeColumn(call.column))});
    }
    Correlated rows = Group(node.inputs[0], std::move(aggregate));
    outer_.JoinDomain(rows, {}, JoinKind::kLeft);
    return Carry(std::move(rows), std::move(items), maker_);
  }

  Correlated Lift(Window window, const Node& node) const {
    Correlated rows = KeyedInput(node.inputs[0], window);
    for (WindowCall& call : window.calls) AddKeys(rows, call.partition);
    rows.node = MakeNode(std::move(window), {rows.node});
    return rows;
  }

  Correlated Lift(TopK top, const Node& node) const {
    Correlated rows = KeyedInput(node.inputs[0], top);
    AddKeys(rows, top.partition);
    rows.node = MakeNode(std::move(top), {rows.node});
    return rows;
  }

  Correlated Lift(const Sort& sort, const Node& node) const {
    return Lift(NumberRows(node.inputs[0], sort, maker_));
  }

  // The copies are further columns, so rows are compared only with those of the same outer row.
  Correlated Lift(const SetOperation& set, const Node& node) const {
    const std::set<ColumnId> wanted = outer_.UsedIn(node);
    std::vector<NodePtr> inputs;
    Substitution copies;
    for (const NodePtr& input : node.inputs) {
      Correlated rows = Lift(input);
      copies = outer_.Ground(rows, wanted);
      std::vector<NamedExpr> items = PassOn(input->columns);
      for (const auto& [id, copy] : copies) items.push_back(maker_.Name(copy));
      inputs.push_back(MakeProject(rows.node, std::move(items)));
    }
    std::vector<Column> columns = node.columns;
    for (auto& [id, copy] : copies)
      copy = MakeColumn(columns.emplace_back(maker_.Make(copy->type)));
    return {MakeNode(set, std::move(inputs), std::move(columns)), outer_.Match(copies)};
  }

  Correlated Lift(const Join& join, const Node& node) const {
    Correlated left = Lift(node.inputs[0]);
    Correlated right = Lift(node.inputs[1]);
    JoinKind kind = join.kind;
    if (kind == JoinKind::kFull) return LiftFull(node, std::move(left), std::move(right));
    if (kind == JoinKind::kRight) {
      std::swap(left, right);
      kind = JoinKind::kLeft;
    }
    std::vector<ExprPtr> on = std::move(right.conditions);
    on.append_range(Conjuncts(join.condition));
    if (kind == JoinKind::kInner) {
      left.node = MakeJoin(kind, left.node, right.node, nullptr);
      outer_.Restrict(left, on);
      return left;
    }
    // Whether a left row has a match may depend on the outer row, so it takes that along.
    if (const std::set<ColumnId> wanted = outer_.UsedBy(on); !wanted.empty()) {
      const Substitution copies = outer_.Ground(left, wanted);
      for (ExprPtr& conjunct : on) conjunct = SubstituteColumns(conjunct, copies);
    }
    left.node = MakeJoin(kind, left.node, right.node, AllOf(std::move(on)));
    return left;
  }

  Correlated LiftFull(const Node& node, Correlated left, Correlated right) const {
    const std::set<ColumnId> wanted = outer_.UsedIn(node);
    Substitution copies = outer_.Ground(left, wanted);
    const Substitution right_copies = outer_.Ground(right, wanted);
    std::vector<ExprPtr> on = Conjuncts(node.As<Join>()->condition);
    for (ExprPtr& conjunct : on) conjunct = SubstituteColumns(conjunct, copies);
    for (auto& [id, copy] : copies) {
      on.push_back(AreSame(copy, right_copies.at(id)));
      copy = MakeCall("coalesce", {copy, right_copies.at(id)});
    }
    return {MakeJoin(JoinKind::kFull, left.node, right.node, AllOf(std::move(on))),
            outer_.Match(copies)};
  }

  const OuterRows& outer_;
  ColumnMaker& maker_;
};

}  // namespace

Correlated Decorrelate(const NodePtr& tree, const OuterRows& outer) {
  return Lifter(outer).Lift(tree);
}

Correlated DecorrelateGroups(const NodePtr& input, Aggregate aggregate, const OuterRows& outer) {
  return Lifter(outer).Group(input, std::move(aggregate));
}

ExprPtr OrEmptyValue(const AggregateCall& call, ExprPtr value) {
  if (FunctionName(call.function) != "count") return value;
  return MakeCall("coalesce", {std::move(value), MakeInteger(0)});
}

ExprPtr MakeSingleRowCheck(ExprPtr has_several_rows, ExprPtr value) {
  const Type type = value->type;
  return MakeTypedCall(&SingleRow(), {std::move(has_several_rows), std::move(value)}, type);
}

}  // namespace freshet::plan
