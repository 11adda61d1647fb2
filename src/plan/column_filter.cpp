#include "plan/column_filter.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/calendar.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/constants.h"
#include "plan/functions/templates.h"
#include "plan/functions/time_units.h"

namespace freshet::plan {
namespace {

using Test = iceberg::Filter;
using Op = iceberg::FilterOp;
using enum iceberg::FilterOp;

Test Check(const ExprPtr& expr, Op op, std::vector<Value> values = {}) {
  return Constrain(expr, {.op = op, .values = std::move(values)});
}

struct Comparator {
  std::string_view name;
  Op op, mirrored, negated;
};

constexpr Comparator kComparators[] = {
    {"=", kEq, kEq, kNotEq}, {"!=", kNotEq, kNotEq, kEq}, {"<", kLt, kGt, kGe},
    {"<=", kLe, kGe, kGt},   {">", kGt, kLt, kLe},        {">=", kGe, kLe, kLt},
};

// A test of a widening cast to `wide`, as a test of its argument.
Test ThroughWidening(const ExprPtr& narrow, Type wide, const Test& test) {
  if (test.op == kIsNull || test.op == kNotNull) return Constrain(narrow, test);
  std::vector<Value> exact;
  for (const Value& value : test.values) {
    const std::optional<Value> near = FoldCast(value, wide, narrow->type);
    const std::optional<Value> back = near ? FoldCast(*near, narrow->type, wide) : std::nullopt;
    if (!back || IsNull(*back)) return Test::True();
    if (*back == value) {
      exact.push_back(*near);
    } else if (test.op == kLt || test.op == kLe) {
      // No narrow value lies between `near` and `value`.
      return Check(narrow, *back < value ? kLe : kLt, {*near});
    } else if (test.op == kGt || test.op == kGe) {
      return Check(narrow, *back < value ? kGt : kGe, {*near});
    }
  }
  if (!exact.empty()) return Check(narrow, test.op, std::move(exact));
  return test.op == kNotEq ? Check(narrow, kNotNull) : Test::False();
}

struct Period {
  int64_t start, end;  // In microseconds. The end is the next period's start.
};

std::optional<Period> PeriodAround(int64_t micros, std::string_view unit) {
  const auto fixed = [&](int64_t length, int64_t origin = 0) {
    const int64_t start = FloorDivide(micros - origin, length) * length + origin;
    return Period{start, start + length};
  };
  const auto months = [&](int length) {
    const CivilDate date = ToCivil(FloorDivide(micros, kMicrosPerDay));
    const auto start_of = [&](int month) {
      return ToDays({date.year + month / 12, month % 12 + 1, 1}) * kMicrosPerDay;
    };
    const int first = (date.month - 1) / length * length;
    return Period{start_of(first), start_of(first + length)};
  };
  constexpr int64_t kFirstMonday = 4 * kMicrosPerDay;
  if (unit == "second") return fixed(kMicrosPerSecond);
  if (unit == "minute") return fixed(60 * kMicrosPerSecond);
  if (unit == "hour") return fixed(kMicrosPerHour);
  if (unit == "day") return fixed(kMicrosPerDay);
  if (unit == "week") return fixed(7 * kMicrosPerDay, kFirstMonday);
  if (unit == "month") return months(1);
  if (unit == "quarter") return months(3);
  if (unit == "year") return months(12);
  return std::nullopt;
}

// A test of `time` rounded down to a unit, which gives a `result`, as a test of `time`.
Test ThroughTruncation(const ExprPtr& time, std::string_view unit, Type result, const Test& test) {
  if (test.op == kIsNull || test.op == kNotNull) return Constrain(time, test);
  if (test.op == kNotEq) return Check(time, kNotNull);
  const ExprPtr instant = MakeCast(time, kDateTime);
  std::vector<Test> ranges;
  for (const Value& value : test.values) {
    const int64_t micros = std::get<int64_t>(value) * (result == kDate ? kMicrosPerDay : 1);
    const std::optional<Period> period = PeriodAround(micros, unit);
    if (!period) return Test::True();
    const bool is_start = period->start == micros;
    const int64_t first_not_below = is_start ? period->start : period->end;
    if (test.op == kLt) return Check(instant, kLt, {first_not_below});
    if (test.op == kLe) return Check(instant, kLt, {period->end});
    if (test.op == kGt) return Check(instant, kGe, {period->end});
    if (test.op == kGe) return Check(instant, kGe, {first_not_below});
    if (!is_start) continue;
    ranges.push_back(
        Test::And({Check(instant, kGe, {period->start}), Check(instant, kLt, {period->end})}));
  }
  return Test::Or(std::move(ranges));
}

// A test of date_add or date_sub, as a test of the time that is moved. Months differ in length.
Test ThroughShift(const Expr& call, Test test) {
  if (!IsConstant(call.args[1]) || test.op == kIsNull) return Test::True();
  const TimeUnit& unit = FindTimeUnit(StringArgument(call, 2));
  const int64_t count = std::max(IntegerArgument(call, 1), -INT64_MAX);
  if (unit.months != 0) return Test::True();
  for (Value& value : test.values) {
    const std::optional<int64_t> time =
        Shift(std::get<int64_t>(value), IsCall(call, "date_add") ? -count : count, unit);
    if (!time) return Test::True();
    value = *time;
  }
  return Constrain(call.args[0], test);
}

// A test of the days between a time and a constant, as a test of that time.
Test ThroughDayDifference(const Expr& call, Test test) {
  constexpr int64_t kMostDays = 4'000'000;
  const size_t fixed = IsConstant(call.args[0]) ? 0 : 1;
  if (!IsConstant(call.args[fixed]) || test.op == kIsNull) return Test::True();
  const int64_t day = FloorDivide(IntegerArgument(call, fixed), kMicrosPerDay);
  for (Value& value : test.values) {
    const int64_t days = std::get<int64_t>(value);
    if (std::abs(days) > kMostDays) return Test::True();
    value = fixed == 0 ? day - days : day + days;
  }
  const auto* comparator = std::ranges::find(kComparators, test.op, &Comparator::op);
  if (fixed == 0 && comparator != std::end(kComparators)) test.op = comparator->mirrored;
  return Constrain(MakeCast(call.args[1 - fixed], kDate), test);
}

Test FromComparison(const Expr& call, const Comparator& comparator, bool negated) {
  const bool is_mirrored = call.args[0]->IsLiteral();
  const ExprPtr& tested = call.args[is_mirrored ? 1 : 0];
  const ExprPtr& literal = call.args[is_mirrored ? 0 : 1];
  if (!literal->IsLiteral()) return Test::True();
  if (IsNull(literal->value)) return Test::False();
  Op op = is_mirrored ? comparator.mirrored : comparator.op;
  if (negated) op = std::ranges::find(kComparators, op, &Comparator::op)->negated;
  return Check(tested, op, {literal->value});
}

Test FromNullSafeEqual(const Expr& call, bool negated) {
  const bool is_mirrored = call.args[0]->IsLiteral();
  const ExprPtr& tested = call.args[is_mirrored ? 1 : 0];
  const ExprPtr& literal = call.args[is_mirrored ? 0 : 1];
  if (!literal->IsLiteral()) return Test::True();
  if (IsNull(literal->value)) return Check(tested, negated ? kNotNull : kIsNull);
  if (!negated) return Check(tested, kEq, {literal->value});
  return Test::Or({Check(tested, kIsNull), Check(tested, kNotEq, {literal->value})});
}

Test FromIn(const Expr& call, bool negated) {
  std::vector<Value> values;
  std::vector<Test> exclusions;
  for (const ExprPtr& item : std::span(call.args).subspan(1)) {
    if (!item->IsLiteral()) return Test::True();
    if (IsNull(item->value)) {
      if (negated) return Test::False();
    } else if (negated) {
      exclusions.push_back(Check(call.args[0], kNotEq, {item->value}));
    } else {
      values.push_back(item->value);
    }
  }
  if (negated) return Test::And(std::move(exclusions));
  return values.empty() ? Test::False() : Check(call.args[0], kIn, std::move(values));
}

Test FromLike(const Expr& call) {
  const auto* pattern = std::get_if<std::string>(&call.args[1]->value);
  if (!pattern) return Test::True();
  const size_t special = pattern->find_first_of("%_\\");
  if (special == std::string::npos) return Check(call.args[0], kEq, {*pattern});
  if (special == 0) return Check(call.args[0], kNotNull);
  return Check(call.args[0], kStartsWith, {pattern->substr(0, special)});
}

// Holds wherever `condition` is true or, if `negated`, wherever it is false.
Test Translate(const ExprPtr& condition, bool negated) {
  const Expr& expr = *condition;
  if (expr.IsLiteral()) return expr.value == Value(!negated) ? Test::True() : Test::False();
  if (expr.kind == ExprKind::kColumn) return Check(condition, kEq, {!negated});
  if (expr.kind != ExprKind::kCall) return Test::True();

  const std::string& name = FunctionName(expr.function);
  if (name == "not") return Translate(expr.args[0], !negated);
  if (name == "and" || name == "or") {
    std::vector<Test> operands;
    operands.reserve(expr.args.size());
    for (const ExprPtr& arg : expr.args) operands.push_back(Translate(arg, negated));
    return ((name == "and") != negated ? Test::And : Test::Or)(std::move(operands));
  }
  if (name == "is_null") return Check(expr.args[0], negated ? kNotNull : kIsNull);
  if (name == "<=>") return FromNullSafeEqual(expr, negated);
  if (name == "in") return FromIn(expr, negated);
  if (name == "like" && !negated) return FromLike(expr);
  const auto* comparator = std::ranges::find(kComparators, name, &Comparator::name);
  if (comparator == std::end(kComparators)) return Test::True();
  return FromComparison(expr, *comparator, negated);
}

}  // namespace

iceberg::Filter ColumnFilter(const ExprPtr& condition) { return Translate(condition, false); }

iceberg::Filter Constrain(const ExprPtr& expr, const iceberg::Filter& test) {
  // Files have statistics only for the members of a nested column.
  if (expr->type.IsNested()) return Test::True();
  if (expr->kind == ExprKind::kColumn) return Test::Leaf(expr->column, test.op, test.values);
  if (IsCall(*expr, "cast")) {
    const ExprPtr& arg = expr->args.front();
    if (IsWidening(arg->type, expr->type)) return ThroughWidening(arg, expr->type, test);
    if (arg->type == kDateTime && expr->type == kDate) {
      return ThroughTruncation(arg, "day", kDate, test);
    }
  }
  if (IsCall(*expr, "date_add") || IsCall(*expr, "date_sub")) return ThroughShift(*expr, test);
  if (IsCall(*expr, "datediff")) return ThroughDayDifference(*expr, test);
  if (IsCall(*expr, "date_trunc") && expr->args[1]->type.IsTemporal()) {
    if (const auto* unit = std::get_if<std::string>(&expr->args[0]->value)) {
      return ThroughTruncation(expr->args[1], ToLower(*unit), expr->type, test);
    }
  }
  return Test::True();
}

}  // namespace freshet::plan
