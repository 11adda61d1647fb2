#include "plan/binder/grouping_sets.h"

#include <algorithm>
#include <map>
#include <utility>

#include "plan/calls.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// Sets count from 1, as the elements of an array do.
ExprPtr NumberOf(size_t set) { return MakeLiteral(static_cast<int64_t>(set + 1), kInt); }

// The UNION ALL of two inputs, column by column.
class UnionBuilder {
 public:
  explicit UnionBuilder(BindState& state) : state_(state) {}

  // Returns the output column.
  ExprPtr Add(const std::string& name, const ExprPtr& first, const ExprPtr& second) {
    first_.push_back(state_.Name(name, first));
    second_.push_back(state_.Name(name, second));
    return MakeColumn(columns_.emplace_back(state_.NewColumn(name, first->type)));
  }

  NodePtr Finish(const NodePtr& first, const NodePtr& second) const {
    return MakeNode(SetOperation{SetKind::kUnion, true},
                    {MakeProject(first, first_), MakeProject(second, second_)}, columns_);
  }

 private:
  BindState& state_;
  std::vector<NamedExpr> first_, second_;
  std::vector<Column> columns_;
};

}  // namespace

GroupingSets::GroupingSets(BindState& state, std::vector<std::vector<size_t>> sets)
    : state_(state), sets_(std::move(sets)), number_(state.NewColumn("grouping set", kInt)) {}

bool GroupingSets::IsInAll(size_t key) const {
  return std::ranges::all_of(sets_,
                             [&](const auto& set) { return std::ranges::contains(set, key); });
}

ExprPtr GroupingSets::Grouping(std::span<const size_t> keys) const {
  std::vector<ExprPtr> values;
  values.reserve(sets_.size());
  for (const std::vector<size_t>& set : sets_) {
    int64_t bits = 0;
    for (const size_t key : keys) bits = bits << 1 | (std::ranges::contains(set, key) ? 0 : 1);
    values.push_back(MakeLiteral(bits, kBigInt));
  }
  return MakeCall("element_at", {MakeCall("[]", std::move(values)), MakeColumn(number_)});
}

ExprPtr GroupingSets::Masked(const ExprPtr& expr, size_t key, const Column& number) const {
  // A bare key lets conditions on it skip files.
  if (IsInAll(key)) return expr;
  std::vector<ExprPtr> list = {MakeColumn(number)};
  for (size_t i = 0; i < sets_.size(); ++i) {
    if (std::ranges::contains(sets_[i], key)) list.push_back(NumberOf(i));
  }
  return MakeCall("if", {MakeCall("in", std::move(list)), expr, MakeLiteral({}, expr->type)});
}

// The empty set has its group even when there are no rows. So it gets one row more, which every
// call filters out. Rewrites `aggregate`, whose last key is the set's number, over the result.
NodePtr GroupingSets::AddPlaceholders(const NodePtr& rows, Aggregate& aggregate) const {
  Values empty_sets;
  for (size_t i = 0; i < sets_.size(); ++i) {
    if (sets_[i].empty()) empty_sets.rows.push_back({NumberOf(i)});
  }
  if (empty_sets.rows.empty()) return rows;
  const Column number = state_.NewColumn(number_.name, kInt);

  UnionBuilder both(state_);
  for (auto& [column, expr] : aggregate.keys) {
    const bool is_number = column.id == number_.id;
    expr =
        both.Add(column.name, expr, is_number ? MakeColumn(number) : MakeLiteral({}, expr->type));
  }
  std::map<ColumnId, ExprPtr> carried;
  for (const Column& column : rows->columns) {
    carried[column.id] = both.Add(column.name, MakeColumn(column), MakeLiteral({}, column.type));
  }
  const ExprPtr is_row =
      both.Add("is row", MakeLiteral(true, kBoolean), MakeLiteral(false, kBoolean));
  for (AggregateCall& call : aggregate.calls) {
    for (ExprPtr& arg : call.args) arg = SubstituteColumns(arg, carried);
    for (SortKey& key : call.order) key.expr = SubstituteColumns(key.expr, carried);
    call.filter = call.filter ? AllOf({is_row, SubstituteColumns(call.filter, carried)}) : is_row;
  }
  return both.Finish(rows, MakeNode(std::move(empty_sets), {}, {number}));
}

NodePtr GroupingSets::Group(const NodePtr& input, Aggregate aggregate) const {
  std::vector<ExprPtr> numbers;
  numbers.reserve(sets_.size());
  for (size_t i = 0; i < sets_.size(); ++i) numbers.push_back(NumberOf(i));
  const Column number = state_.NewColumn(number_.name, kInt);
  const NodePtr rows = MakeNode(Unnest{{{number, MakeCall("[]", std::move(numbers))}}}, {input});

  for (size_t i = 0; i < aggregate.keys.size(); ++i) {
    aggregate.keys[i].expr = Masked(aggregate.keys[i].expr, i, number);
  }
  aggregate.keys.push_back({number_, MakeColumn(number)});
  const NodePtr padded = AddPlaceholders(rows, aggregate);
  return MakeAggregation(padded, std::move(aggregate));
}

}  // namespace freshet::plan
