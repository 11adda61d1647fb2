#include "table/definition/partitioning.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/walk.h"
#include "sql/parser.h"
#include "table/definition/conditions.h"
#include "table/definition/periods.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::MakeLiteral;
using enum PartitionExpr::Kind;

// Makes conditions on the terms of one partitioning, over one set of columns.
class Conditions {
 public:
  Conditions(const Partitioning& partitioning, ColumnExprs columns)
      : of_(partitioning), columns_(columns), values_(partitioning.terms.size()) {
    Ensure(columns.size() == of_.fields.size(), "there is an expression for each column");
  }

  ExprPtr TermValue(size_t i) {
    if (!values_[i]) values_[i] = Build(of_.terms[i]);
    return values_[i];
  }

  ExprPtr Equals(size_t i, const Value& value) {
    const PartitionExpr& term = of_.terms[i];
    const ExprPtr whole = TermValue(i);
    if (IsNull(value)) return MakeCall("is_null", {whole});
    if (term.unit.empty()) return MakeCall("=", {whole, MakeLiteral(value, term.type)});
    const ExprPtr column = ColumnOf(term);
    const auto compare = [&](const char* op, int64_t time) {
      return MakeCall(op, {column, MakeLiteral(FromMicros(time, column->type), column->type)});
    };
    const int64_t start = ToMicros(value, term.type);
    const std::optional<int64_t> end = PeriodEnd(term, start);
    return end ? AllOf({compare(">=", start), compare("<", *end)}) : compare(">=", start);
  }

  // Whether the terms have one of these rows of values.
  ExprPtr Among(std::span<const Row> rows) {
    const bool fits_in_list = of_.terms.size() == 1 && of_.terms[0].unit.empty();
    std::vector<ExprPtr> choices, list;
    for (const Row& row : rows) {
      if (fits_in_list && !IsNull(row[0])) {
        list.push_back(MakeLiteral(row[0], of_.terms[0].type));
        continue;
      }
      std::vector<ExprPtr> parts(row.size());
      for (size_t i = 0; i < row.size(); ++i) parts[i] = Equals(i, row[i]);
      choices.push_back(table::AllOf(std::move(parts)));
    }
    if (!list.empty()) {
      list.insert(list.begin(), TermValue(0));
      choices.push_back(MakeCall("in", std::move(list)));
    }
    return AnyOf(std::move(choices));
  }

  // Whether the terms from the i-th on are below those of the bound. Never NULL.
  ExprPtr Below(const RangeBound& bound, size_t i = 0) {
    if (i == bound.size()) return MakeLiteral(i < of_.terms.size(), kBoolean);
    const ExprPtr is_null = MakeCall("is_null", {TermValue(i)}), rest = Below(bound, i + 1);
    if (IsNull(bound[i])) return AllOf({is_null, rest});
    const ExprPtr limit = MakeLiteral(bound[i], of_.terms[i].type);
    return AnyOf({is_null, MakeCall("<", {TermValue(i), limit}),
                  AllOf({MakeCall("=", {TermValue(i), limit}), rest})});
  }

  // The rows of the named partitions with these indexes. Ranges that touch become one.
  ExprPtr Within(const std::set<size_t>& indexes) {
    std::vector<Row> listed;
    std::vector<NamedPartition> ranges;
    for (const size_t index : indexes) {
      const NamedPartition& partition = of_.named.at(index);
      if (of_.kind == Partitioning::Kind::kList) {
        listed.append_range(partition.values);
      } else if (!ranges.empty() && ranges.back().high == partition.low) {
        ranges.back().high = partition.high;
      } else {
        ranges.push_back(partition);
      }
    }
    std::vector<ExprPtr> choices = {Among(listed)};
    for (const NamedPartition& range : ranges) {
      choices.push_back(AllOf({Negated(Below(range.low)), Below(range.high)}));
    }
    return AnyOf(std::move(choices));
  }

  // A binary search among the named partitions in [begin, end), one of which holds the row.
  ExprPtr IndexOfRange(int64_t begin, int64_t end) {
    if (end - begin <= 1) return MakeLiteral(begin, kBigInt);
    const int64_t middle = (begin + end) / 2;
    const RangeBound& low = of_.named[middle].low;
    // There may be thousands, so the usual test is kept small. NULL fails it, as it should.
    const ExprPtr reaches =
        of_.terms.size() == 1
            ? MakeCall(">=", {TermValue(0), MakeLiteral(low.front(), of_.terms[0].type)})
            : Negated(Below(low));
    return MakeCall("case", {reaches, IndexOfRange(middle, end), IndexOfRange(begin, middle)});
  }

  ExprPtr IndexOfList() {
    std::vector<ExprPtr> branches;
    for (int64_t i = 1; i < std::ssize(of_.named); ++i) {
      branches.push_back(Among(of_.named[i].values));
      branches.push_back(MakeLiteral(i, kBigInt));
    }
    branches.push_back(MakeLiteral(int64_t{0}, kBigInt));
    return branches.size() == 1 ? branches.front() : MakeCall("case", std::move(branches));
  }

 private:
  ExprPtr ColumnOf(const PartitionExpr& term) const {
    return columns_[std::ranges::find(of_.fields, term.fields.front(), &iceberg::Field::id) -
                    of_.fields.begin()];
  }

  ExprPtr BindText(const std::string& text) const {
    Rules rules;
    std::map<plan::ColumnId, ExprPtr> given;
    for (size_t i = 0; i < columns_.size(); ++i) {
      rules.columns.push_back({of_.fields[i], columns_[i]->type});
      given[of_.fields[i].id] = columns_[i];
    }
    return plan::SubstituteColumns(BindOverTable(*sql::ParseExpression(text), rules).expr, given);
  }

  ExprPtr Build(const PartitionExpr& term) const {
    const ExprPtr unit = MakeLiteral(term.unit, kVarchar);
    switch (term.kind) {
      case kColumn:
        return ColumnOf(term);
      case kTruncated:
        return MakeCall("date_trunc", {unit, ColumnOf(term)});
      case kSliced:
        return MakeCall("time_slice", {ColumnOf(term), MakeLiteral(term.count, kBigInt), unit,
                                       MakeLiteral("floor", kVarchar)});
      case kExpression:
        return BindText(term.text);
      case kOpaque:
        break;
    }
    Fail(ErrorKind::kUnsupported, "Choosing partitions of {} is not supported. Use a WHERE clause",
         term.text);
  }

  const Partitioning& of_;
  ColumnExprs columns_;
  std::vector<ExprPtr> values_;
};

// The place among the table's fields of a column that a term reads.
size_t FindPartitionColumn(const Partitioning& partitioning, const std::string& name) {
  std::vector<std::string> known;
  for (size_t i = 0; i < partitioning.fields.size(); ++i) {
    const iceberg::Field& field = partitioning.fields[i];
    if (!partitioning.Reads(field.id)) continue;
    if (EqualsIgnoreCase(field.name, name)) return i;
    known.push_back(field.name);
  }
  Fail(ErrorKind::kInvalid, "'{}' is not a partition column of the table.{}", name,
       DidYouMean(name, known));
}

ExprPtr ParseLiteral(const std::optional<std::string>& text, const std::string& column, Type type) {
  const std::optional<Value> value = text ? ParseValue(*text, type) : Value();
  if (!value) {
    Fail(ErrorKind::kInvalid, "'{}' is not a value of the partition column '{}', which is {}",
         text.value_or(""), column, TypeName(type));
  }
  return MakeLiteral(*value, type);
}

}  // namespace

bool IsBelow(const RangeBound& a, const RangeBound& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a != a.end() && (in_b == b.end() || *in_a < *in_b);
}

bool Partitioning::Reads(int field_id) const {
  return std::ranges::any_of(
      terms, [&](const auto& term) { return std::ranges::contains(term.fields, field_id); });
}

ExprPtr Partitioning::Admits(ColumnExprs columns) const {
  if (!IsManual()) return nullptr;
  std::set<size_t> all;
  for (size_t i = 0; i < named.size(); ++i) all.insert(i);
  const ExprPtr condition = Conditions(*this, columns).Within(all);
  return condition->IsLiteral() && condition->value == Value(true) ? nullptr : condition;
}

ExprPtr Partitioning::RowsNamed(std::span<const std::string> names, ColumnExprs columns) const {
  std::vector<Row> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) keys.push_back(KeyOf(name));
  return RowsOfKeys(keys, columns);
}

ExprPtr Partitioning::RowsWith(std::span<const std::string> column_names,
                               std::span<const std::optional<std::string>> values,
                               ColumnExprs columns) const {
  if (kind == Kind::kRange) {
    Fail(ErrorKind::kInvalid, "The partitions of a RANGE are chosen by name, as in PARTITION (p1)");
  }
  std::vector<ExprPtr> constants(columns.begin(), columns.end());
  std::set<int> given, used;
  for (size_t i = 0; i < column_names.size(); ++i) {
    const size_t index = FindPartitionColumn(*this, column_names[i]);
    constants[index] = ParseLiteral(values[i], fields[index].name, columns[index]->type);
    given.insert(fields[index].id);
  }
  Conditions actual(*this, columns), wanted(*this, constants);
  std::vector<ExprPtr> parts;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (!std::ranges::all_of(terms[i].fields, [&](int id) { return given.contains(id); })) continue;
    used.insert_range(terms[i].fields);
    const ExprPtr value = wanted.TermValue(i);
    parts.push_back(value->IsLiteral() ? actual.Equals(i, value->value)
                                       : MakeCall("<=>", {actual.TermValue(i), value}));
  }
  if (used != given) {
    Fail(ErrorKind::kInvalid, "PARTITION needs a value for each column of a partition expression");
  }
  return table::AllOf(std::move(parts));
}

std::vector<ExprPtr> Partitioning::Key(ColumnExprs columns) const {
  Conditions conditions(*this, columns);
  if (kind == Kind::kRange) return {conditions.IndexOfRange(0, std::ssize(named))};
  if (kind == Kind::kList) return {conditions.IndexOfList()};
  std::vector<ExprPtr> key(terms.size());
  for (size_t i = 0; i < key.size(); ++i) key[i] = conditions.TermValue(i);
  return key;
}

ExprPtr Partitioning::RowsOfKeys(std::span<const Row> keys, ColumnExprs columns) const {
  Conditions conditions(*this, columns);
  if (!IsManual()) return conditions.Among(keys);
  std::set<size_t> indexes;
  for (const Row& key : keys) indexes.insert(std::get<int64_t>(key.front()));
  return conditions.Within(indexes);
}

}  // namespace freshet::table
