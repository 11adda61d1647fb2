#include "table/dictionary/input_lookups.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "plan/calls.h"
#include "plan/dictionaries.h"
#include "plan/rewrite/builder.h"
#include "plan/walk.h"
#include "table/write/expressions.h"
#include "table/write/generated.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::MakeCall;

// An expression over fields that are not generated, over the inputs instead.
ExprPtr OverInputs(const ExprPtr& expr, const Inputs& inputs) {
  return plan::ReplaceExprs(expr, [&](const ExprPtr& field) -> ExprPtr {
    if (field->kind != plan::ExprKind::kColumn) return nullptr;
    std::vector<ExprPtr> values;
    for (const auto* by_field : {&inputs.values, &inputs.stored_values}) {
      if (!by_field->contains(field->column)) continue;
      values.append_range(plan::Refer(by_field->at(field->column)));
    }
    for (ExprPtr& value : values) value = plan::MakeCast(value, field->type);
    return MakeCall("coalesce", std::move(values));
  });
}

// Over the inputs, conditions that a row meets if its value of the field is needed.
std::vector<ExprPtr> TestsOfNeed(int field, const Rules& rules, const StagingOptions& options,
                                 const Inputs& inputs) {
  std::vector<ExprPtr> tests;
  if (inputs.defect) tests.push_back(MakeCall("is_null", {plan::MakeColumn(*inputs.defect)}));
  if (inputs.is_delete && !std::ranges::contains(rules.key, field)) {
    const ExprPtr yes = plan::MakeLiteral(true, kBoolean);
    tests.push_back(MakeCall("not", {MakeCall("<=>", {plan::MakeColumn(*inputs.is_delete), yes})}));
  }
  for (const ExprPtr& test : plan::Conjuncts(options.where)) {
    const std::set<plan::ColumnId> used = plan::ColumnsUsed(test);
    // Text becomes a time or a nested value in more ways than CAST knows.
    const auto is_unknown = [&](const ColumnRules& column) {
      const auto given = inputs.values.find(column.field.id);
      const auto converts = [&](const plan::Column& value) { return value.type != column.type; };
      return used.contains(column.field.id) &&
             (given == inputs.values.end() ||
              ((column.type.IsTemporal() || column.type.IsNested()) &&
               std::ranges::any_of(given->second, converts)));
    };
    if (plan::IsVolatile(test) || std::ranges::any_of(rules.columns, is_unknown)) continue;
    tests.push_back(OverInputs(test, inputs));
  }
  return tests;
}

ExprPtr LookUpIfAll(std::vector<ExprPtr> tests, const ExprPtr& value) {
  return tests.empty() ? value : LookUpOnlyIf(plan::AllOf(std::move(tests)), value);
}

// The calls that a load's expressions have left in the Project that gathers the inputs.
void SpareGivenLookups(const Rules& rules, const StagingOptions& options, Inputs& inputs) {
  std::vector<plan::NamedExpr> items = inputs.root->As<plan::Project>()->items;
  std::map<plan::ColumnId, ExprPtr> definitions;
  for (const auto& [column, expr] : items) definitions[column.id] = expr;
  const auto spare = [&](int field, const plan::Column& column) {
    if (!HasLookup(definitions.at(column.id))) return;
    std::vector<ExprPtr> tests = TestsOfNeed(field, rules, options, inputs);
    for (ExprPtr& test : tests) test = SubstituteColumns(test, definitions);
    std::erase_if(tests, [](const ExprPtr& test) { return HasLookup(test) || IsVolatile(test); });
    ExprPtr& value = std::ranges::find(items, column.id, [](auto& i) { return i.column.id; })->expr;
    value = LookUpIfAll(std::move(tests), value);
  };
  for (const auto& [field, columns] : inputs.values) {
    for (const plan::Column& column : columns) spare(field, column);
  }
  for (const auto& [field, column] : inputs.lost) spare(field, column);
  inputs.root = MakeProject(inputs.root->inputs.front(), std::move(items));
}

// At commit, where the other generated columns meet the stored values, no dictionary is at hand.
void RequireGiven(const ColumnRules& column, const Rules& rules, const Inputs& inputs) {
  const std::vector<int> sources = FieldsIn(column, rules);
  for (const ColumnRules& source : rules.columns) {
    if (std::ranges::contains(sources, source.field.id) &&
        std::ranges::contains(inputs.kept_fields, source.field.id)) {
      Fail(ErrorKind::kUnsupported,
           "A partial update needs the column `{}`, by which `{}` is looked up in a dictionary",
           source.field.name, column.field.name);
    }
  }
}

// The later row wins a key, and a join keeps no order.
void NumberRows(Inputs& inputs) {
  const plan::AggregateCall number = plan::MakeAggregate("row_number", {}, inputs.next_column_id++);
  inputs.root = plan::MakeNode(plan::Window{{plan::WindowCall{number}}}, {inputs.root});
  inputs.sequence = number.column;
}

void AddGenerated(const ColumnRules& column, const Rules& rules, const StagingOptions& options,
                  Inputs& inputs) {
  RequireGiven(column, rules, inputs);
  if (!inputs.sequence && rules.MergesAtCommit()) NumberRows(inputs);
  const ExprPtr bound = BindGenerated(column, rules, options.dictionaries).expr;
  const ExprPtr value =
      LookUpIfAll(TestsOfNeed(column.field.id, rules, options, inputs), OverInputs(bound, inputs));
  const plan::NamedExpr item{{.id = inputs.next_column_id++, .type = value->type}, value};
  inputs.root = plan::Extend(inputs.root, {&item, 1});
  inputs.values[column.field.id] = {item.column};
}

}  // namespace

void JoinLookups(const Rules& rules, const StagingOptions& options, Inputs& inputs) {
  SpareGivenLookups(rules, options, inputs);
  for (const ColumnRules& column : rules.columns) {
    if (ReadsDictionary(column)) AddGenerated(column, rules, options, inputs);
  }
  inputs.root = JoinDictionaries(inputs.root, inputs.next_column_id);
}

}  // namespace freshet::table
