#include "view/delta/aggregate_state.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "view/delta/aggregate_unions.h"

namespace freshet::view {
namespace {

using plan::AggregateCall;
using plan::ExprPtr;

const std::string& NameOf(const AggregateCall& call) { return plan::FunctionName(call.function); }

bool IsVariance(const std::string& name) {
  return name == "var_pop" || name == "var_samp" || name == "stddev_pop" || name == "stddev_samp";
}

bool HasCounters(const AggregateCall& call) {
  const std::string& name = NameOf(call);
  return !call.distinct && (name == "count" || name == "sum" || name == "avg" || IsVariance(name));
}

bool IsExtreme(const AggregateCall& call) { return NameOf(call) == "min" || NameOf(call) == "max"; }

// What the call takes from a row: NULL if it passes over the row.
std::string TermOf(const AggregateCall& call) {
  std::vector<std::string> conditions;
  if (call.filter) conditions.push_back(plan::PrintExpr(call.filter));
  std::string value = "1";
  if (call.args.size() > 1) {
    const auto is_there = [](const ExprPtr& arg) { return plan::PrintExpr(arg) + " IS NOT NULL"; };
    conditions.push_back(Join(call.args, " AND ", is_there));
  } else if (!call.args.empty()) {
    value = plan::PrintExpr(call.args.front());
  }
  if (conditions.empty()) return value;
  return Format("(CASE WHEN {} THEN {} END)", Join(conditions, " AND "), value);
}

std::string Cast(const std::string& term, Type type) {
  return Format("CAST({} AS {})", term, plan::PrintType(type));
}

ExprPtr Average(const ExprPtr& sum, const ExprPtr& count, Type type) {
  return plan::MakeStrictCast(
      plan::MakeCall("/", {type == kDouble ? plan::MakeCast(sum, kDouble) : sum, count}), type);
}

ExprPtr Total(const ExprPtr& sum, const ExprPtr& count, Type type) {
  const ExprPtr has_values = plan::MakeCall(">", {count, plan::MakeInteger(0)});
  return plan::MakeCall("if", {has_values, plan::MakeStrictCast(sum, type), plan::MakeNull(type)});
}

void NoteName(const AggregateCall& call, std::vector<std::string>& names) {
  std::string name = NameOf(call) + (call.distinct ? "(DISTINCT)" : "");
  if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
}

}  // namespace

AggregateState::AggregateState(const plan::Aggregate& aggregate, const Fields& fields,
                               plan::ColumnMaker maker)
    : maker_(maker) {
  TallyOf(Tally::kCount, {}, fields);
  for (const AggregateCall& call : aggregate.calls) {
    kept_.emplace_back();
    if (HasCounters(call)) {
      NoteName(call, counter_names_);
      results_.push_back(AddCounters(call, fields));
    } else if (IsExtreme(call)) {
      NoteName(call, extreme_names_);
      results_.push_back(AddExtreme(call, fields));
    } else if (IsUnion(call)) {
      NoteName(call, union_names_);
      results_.push_back(AddUnion(call, aggregate, fields));
    } else {
      NoteName(call, recomputed_names_);
      results_.push_back(AddRecomputed(call));
    }
  }
}

size_t AggregateState::TallyOf(Tally::Kind kind, const AggregateCall& call, const Fields& fields) {
  const std::string term = TermOf(call);
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (tallies_[i].kind == kind && tallies_[i].term == term) return i;
  }
  Type type = kBigInt;
  bool is_integer = false;
  const iceberg::Field* shown = nullptr;
  if (kind != Tally::kCount) {
    const Type summand = call.args.front()->type;
    type = summand.IsFloating() ? kVarbinary : Type::Decimal(Type::kMaxPrecision, summand.scale);
    is_integer = summand.kind <= TypeKind::kBigInt;
    // An exact SUM differs from its tally only by being NULL in place of zero.
    if (NameOf(call) == "sum" && type != kVarbinary) shown = fields.shown_as(call.column.id);
  }
  const iceberg::Field stored =
      shown && shown->type.scale == type.scale
          ? *shown
          : fields.add_hidden(table::CounterName(tallies_.size()), type, true);
  const plan::Column value = maker_.Make(type == kVarbinary ? kDouble : *iceberg::SqlType(stored));
  tallies_.push_back({kind, term, is_integer, {type, stored}, value});
  return tallies_.size() - 1;
}

std::string AggregateState::AddCounters(const AggregateCall& call, const Fields& fields) {
  const std::string& name = NameOf(call);
  const auto value = [&](size_t tally) { return plan::MakeColumn(tallies_[tally].value); };
  const size_t count = TallyOf(Tally::kCount, call, fields);
  if (!IsVariance(name)) kept_.back().count = tallies_[count].counter.stored;
  if (name == "count") return plan::PrintExpr(value(count));

  const size_t sum = TallyOf(Tally::kSum, call, fields);
  if (!IsVariance(name)) {
    kept_.back().sum = tallies_[sum].counter.stored;
    return plan::PrintExpr(ResultOf(call, value(count), value(sum)));
  }

  const size_t squares = TallyOf(Tally::kSquares, call, fields);
  return Format("{}(freshet_exact_variance({}, {}, {}, {}))",
                name.starts_with("stddev") ? "sqrt" : "", table::CounterName(count),
                table::CounterName(sum), table::CounterName(squares), name.ends_with("samp"));
}

ExprPtr AggregateState::ResultOf(const AggregateCall& call, const ExprPtr& count,
                                 const ExprPtr& sum) {
  return (NameOf(call) == "sum" ? Total : Average)(sum, count, call.column.type);
}

std::string AggregateState::AddExtreme(const AggregateCall& call, const Fields& fields) {
  const std::string term = TermOf(call);
  const bool is_greatest = NameOf(call) == "max";
  const auto same = std::ranges::find_if(extremes_, [&](const Extreme& extreme) {
    return extreme.term == term && extreme.state.is_greatest == is_greatest;
  });
  const size_t index = same - extremes_.begin();
  const std::string name = table::ExtremeName(index);
  if (same == extremes_.end()) {
    const size_t count = TallyOf(Tally::kCount, call, fields);
    const iceberg::Field* shown = fields.shown_as(call.column.id);
    const iceberg::Field stored = shown ? *shown : fields.add_hidden(name, call.column.type, false);
    extremes_.push_back({term, {is_greatest, count, stored}});
    fresh_calls_.push_back({name, *iceberg::SqlType(stored), call});
  }
  kept_.back().value = extremes_[index].state.stored;
  return Cast(name, call.column.type);
}

std::string AggregateState::AddUnion(const AggregateCall& call, const plan::Aggregate& aggregate,
                                     const Fields& fields) {
  const auto is_same = std::bind_front(IsSameUnion, std::cref(call));
  const auto same = std::ranges::find_if(unions_, is_same, &Union::call);
  const std::string name = table::UnionName(same - unions_.begin());
  if (same != unions_.end()) {
    kept_.back().value = same->state.stored;
    return name;
  }
  const iceberg::Field* shown = nullptr;
  for (const AggregateCall& other : aggregate.calls) {
    if (!shown && is_same(other)) shown = fields.shown_as(other.column.id);
  }
  const Type type = call.column.type;
  unions_.push_back({call, {type, shown ? *shown : fields.add_hidden(name, type, false)}});
  kept_.back().value = unions_.back().state.stored;
  return name;
}

bool AggregateState::HasUnionOfCopies() const {
  return std::ranges::any_of(unions_, &table::Union::CountsCopies, &Union::state);
}

std::string AggregateState::AddRecomputed(const AggregateCall& call) {
  const std::string name = table::RecomputedName(recomputed_values_++);
  fresh_calls_.push_back({name, *iceberg::SqlType(iceberg::StoredType(call.column.type)), call});
  return Cast(name, call.column.type);
}

void AggregateState::Declare(table::MergeSpec& spec, bool narrow) const {
  for (const Tally& tally : tallies_) {
    table::Counter& counter = spec.counters.emplace_back(tally.counter);
    if (narrow && tally.is_integer) counter.change_type = kBigInt;
  }
  for (const Extreme& extreme : extremes_) spec.extremes.push_back(extreme.state);
  for (const Union& each : unions_) spec.unions.push_back(each.state);
  spec.recomputed_values = recomputed_values_;
}

std::string AggregateState::PrintChange(const Tally& tally, Type type, bool only_adds) {
  const std::string& x = tally.term;
  if (tally.kind == Tally::kCount) {
    return only_adds ? Format("count({})", x)
                     : Format("freshet_sum(({} IS NOT NULL)::BIGINT, weight)", x);
  }
  if (type == kVarbinary) {
    return Format("freshet_exact_{}sum(CAST({} AS DOUBLE), weight)",
                  tally.kind == Tally::kSquares ? "square_" : "", x);
  }
  if (type == kBigInt) return Format("freshet_sum(CAST({} AS BIGINT), weight)", x);
  const std::string wide = plan::PrintType(type);
  return only_adds ? Format("sum({})::{}", x, wide)
                   : Format("sum(CAST({0} AS {1}) * weight)::{1}", x, wide);
}

std::string AggregateState::PrintChanges(const table::MergeSpec& spec, bool only_adds) const {
  std::vector<std::string> changes;
  changes.reserve(tallies_.size() + extremes_.size() + unions_.size() + 1);
  for (size_t i = 0; i < tallies_.size(); ++i) {
    changes.push_back(Format("{} AS {}",
                             PrintChange(tallies_[i], spec.counters[i].change_type, only_adds),
                             table::CounterName(i)));
  }
  for (size_t i = 0; i < extremes_.size(); ++i) {
    const auto& [x, state] = extremes_[i];
    const auto best = [&](const std::string& term) {
      return Cast(term, *iceberg::SqlType(state.stored));
    };
    const std::string all = Format("{}({})", state.is_greatest ? "max" : "min", x);
    changes.push_back(Format(
        "{1} AS {0}_in, {2} AS {0}_out, {3} AS {0}_arrivals", table::ExtremeName(i),
        best(only_adds ? all : all + " FILTER (WHERE weight > 0)"),
        best(only_adds ? "NULL" : all + " FILTER (WHERE weight < 0)"),
        only_adds ? Format("count({})", x)
                  : Format("freshet_sum(({} IS NOT NULL)::BIGINT, greatest(weight, 0))", x)));
  }
  for (size_t i = 0; i < unions_.size(); ++i)
    changes.push_back(PrintUnionChange(unions_[i].call, table::UnionName(i), only_adds));
  if (!unions_.empty()) {
    changes.push_back(
        Format("{} AS arrivals", only_adds ? "count(*)" : "freshet_sum(1, greatest(weight, 0))"));
  }
  if (recomputed_values_ > 0) changes.emplace_back("count(*) > 0 AS touched");
  return Join(changes, ", ");
}

std::string AggregateState::PrintTally(bool only_adds) const {
  return Join(tallies_, ", ", [&](const Tally& tally) {
    const std::string term =
        tally.kind == Tally::kCount ? Format("({} IS NOT NULL)", tally.term) : tally.term;
    return Cast(term, kBigInt) + (only_adds ? "" : " * weight");
  });
}

std::string AggregateState::SelectValues(const std::string& from) const {
  std::string values;
  for (size_t i = 0; i < tallies_.size(); ++i) {
    const Tally& tally = tallies_[i];
    if (tally.kind == Tally::kSquares) continue;
    values += Format(", {}({}) AS {}",
                     tally.counter.change_type == kVarbinary ? "freshet_exact_value" : "",
                     table::CounterName(i), plan::ColumnName(tally.value.id));
  }
  return Format("SELECT *{} FROM {}", values, from);
}

std::vector<AggregateState::Part> AggregateState::Parts() const {
  std::vector<Part> parts;
  parts.reserve(tallies_.size() + extremes_.size() + unions_.size());
  for (size_t i = 0; i < tallies_.size(); ++i) {
    parts.push_back({table::CounterName(i), tallies_[i].counter.stored});
  }
  for (size_t i = 0; i < extremes_.size(); ++i) {
    parts.push_back({table::ExtremeName(i), extremes_[i].state.stored});
  }
  for (size_t i = 0; i < unions_.size(); ++i) {
    parts.push_back({table::UnionName(i), unions_[i].state.stored});
  }
  return parts;
}

std::string AggregateState::Describe() const {
  std::vector<std::string> ways;
  const auto add = [&](std::string_view way, const std::vector<std::string>& names) {
    if (!names.empty()) ways.push_back(Format("{} for {}", way, Join(names, ", ")));
  };
  add("counters", counter_names_);
  add("stored extremes", extreme_names_);
  add("stored unions", union_names_);
  add("recomputes changed groups", recomputed_names_);
  return Join(ways, "; ");
}

}  // namespace freshet::view
