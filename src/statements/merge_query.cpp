#include "statements/merge_query.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "plan/calls.h"
#include "plan/rewrite/row_order.h"
#include "statements/dml_query.h"
#include "table/write/expressions.h"

namespace freshet::statements {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using Match = sql::MergeClause::Match;

// The source, with a name by which `*` can reach its columns.
sql::TableRefPtr Named(const sql::TableRefPtr& source, std::vector<std::string>& qualifier) {
  const auto* table = std::get_if<sql::NamedTable>(&source->node);
  if (table && source->alias.empty()) {
    qualifier = table->name.parts;
    return source;
  }
  sql::TableRef named = *source;
  if (named.alias.empty()) named.alias = "source";
  qualifier = {named.alias};
  return std::make_shared<const sql::TableRef>(std::move(named));
}

// Spells out UPDATE SET * and INSERT *.
sql::MergeClause WithoutStar(sql::MergeClause clause, const table::Rules& rules,
                             const std::vector<std::string>& source) {
  if (!clause.star) return clause;
  for (const table::ColumnRules& column : rules.columns) {
    if (!column.generated.empty()) continue;
    sql::ColumnRef reference{source};
    reference.parts.push_back(column.field.name);
    const auto value = std::make_shared<const sql::Expr>(sql::Expr{reference, clause.location});
    clause.assignments.push_back({{}, column.field.name, value, clause.location});
    clause.values.push_back(value);
  }
  return clause;
}

// Puts `qualifier` before each bare name of one of the target's columns, outside subqueries.
void Qualify(sql::ExprPtr& expr, const table::Rules& rules,
             const std::vector<std::string>& qualifier) {
  if (!expr) return;
  sql::Expr copy = *expr;
  if (auto* reference = std::get_if<sql::ColumnRef>(&copy.node)) {
    std::vector<std::string>& parts = reference->parts;
    const auto is_named = [&](const table::ColumnRules& column) {
      return EqualsIgnoreCase(column.field.name, parts.front());
    };
    if (parts.size() == 1 && std::ranges::any_of(rules.columns, is_named)) {
      parts.insert_range(parts.begin(), qualifier);
    }
  }
  for (sql::ExprPtr* part : table::OperandsOf(copy)) Qualify(*part, rules, qualifier);
  expr = std::make_shared<const sql::Expr>(std::move(copy));
}

// Where there is no match, a name that both tables have means the one with a row.
void Qualify(sql::MergeClause& clause, const table::Rules& rules,
             const std::vector<std::string>& qualifier) {
  Qualify(clause.condition, rules, qualifier);
  for (sql::ExprPtr& value : clause.values) Qualify(value, rules, qualifier);
  for (sql::ColumnAssignment& each : clause.assignments) Qualify(each.value, rules, qualifier);
}

// Numbers the source's rows. That orders its inserts, and tells a row of NULLs from no row.
void NumberSourceRows(table::RowChanges& changes) {
  const plan::Node& join = *changes.rows;
  const plan::NodePtr source =
      plan::MakeNode(plan::WindowOfPlaces(changes.next_column_id++), {join.inputs[1]});
  changes.rows = plan::MakeNode(join.op, {join.inputs[0], source});
  changes.sequence = plan::MakeColumn(source->columns.back());
}

ExprPtr Holds(Match match, const table::RowChanges& changes) {
  const auto is_null = [](const ExprPtr& value) { return MakeCall("is_null", {value}); };
  ExprPtr lacks_source =
      changes.sequence ? is_null(changes.sequence) : plan::MakeLiteral(false, kBoolean);
  if (match == Match::kNotMatched) return is_null(changes.row_id);
  if (match == Match::kNotMatchedBySource) return lacks_source;
  return MakeCall("not", {MakeCall("or", {is_null(changes.row_id), lacks_source})});
}

}  // namespace

table::RowChanges BindMerge(Write& write, const sql::Merge& merge) {
  const auto has = [&](Match match) {
    return std::ranges::contains(merge.clauses, match, &sql::MergeClause::match);
  };
  using enum sql::JoinKind;
  const bool inserts = has(Match::kNotMatched), sweeps = has(Match::kNotMatchedBySource);
  std::vector<std::string> source;
  DmlQuery query(write, merge.table, merge.alias);
  query.Join(inserts ? (sweeps ? kFull : kRight) : (sweeps ? kLeft : kInner),
             Named(merge.source, source), merge.on);
  std::vector<Match> matches;
  for (const sql::MergeClause& written : merge.clauses) {
    sql::MergeClause clause = WithoutStar(written, write.rules(), source);
    if (clause.match == Match::kNotMatchedBySource) {
      Qualify(clause, write.rules(), query.qualifier());
    } else if (clause.match == Match::kNotMatched &&
               !std::holds_alternative<sql::Join>(merge.source->node)) {
      Qualify(clause, write.rules(), source);
    }
    using enum sql::MergeClause::Action;
    if (clause.action == kDelete) query.AddDelete(clause.condition);
    if (clause.action == kUpdate) query.AddUpdate(clause.condition, clause.assignments);
    if (clause.action == kInsert) query.AddInsert(clause.condition, clause.columns, clause.values);
    matches.push_back(clause.match);
  }
  // A second match is an error even if it meets no clause's condition.
  if (has(Match::kMatched)) {
    query.AddNothing();
    matches.push_back(Match::kMatched);
  }
  table::RowChanges changes = query.Bind(merge.with, nullptr);
  changes.refuses_repeats = true;
  if (sweeps || (inserts && write.rules().MergesAtCommit())) NumberSourceRows(changes);
  if (inserts || std::ranges::contains(merge.clauses, sql::MergeClause::Action::kUpdate,
                                       &sql::MergeClause::action)) {
    changes.rows = RefusingDeleteRows(changes.rows, changes.next_column_id);
  }
  for (size_t i = 0; i < matches.size(); ++i) {
    ExprPtr& condition = changes.actions[i].condition;
    condition = plan::MakeCall(
        "case", {Holds(matches[i], changes), condition, plan::MakeLiteral(false, kBoolean)});
  }
  return changes;
}

}  // namespace freshet::statements
