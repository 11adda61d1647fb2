#include "table/write/generated.h"

#include <functional>
#include <set>

#include "base/error.h"
#include "plan/calls.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "sql/parser.h"
#include "table/write/constraints.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

void VisitSyntax(sql::Expr expr, const std::function<void(const sql::Expr&)>& visit) {
  visit(expr);
  for (const sql::ExprPtr* operand : OperandsOf(expr)) VisitSyntax(**operand, visit);
}

}  // namespace

TableExpr BindGenerated(const ColumnRules& column, const Rules& rules,
                        const Dictionaries& dictionaries) {
  try {
    return BindOverTable(*sql::ParseExpression(column.generated), rules, {}, dictionaries);
  } catch (const Error& error) {
    Fail(error.kind(), "In the expression of the generated column '{}': {}", column.field.name,
         error.what());
  }
}

bool ReadsDictionary(const ColumnRules& column) {
  if (column.generated.empty()) return false;
  bool found = false;
  VisitSyntax(*sql::ParseExpression(column.generated), [&](const sql::Expr& part) {
    const auto* call = std::get_if<sql::Call>(&part.node);
    found |= call && plan::IsLookupName(call->name);
  });
  return found;
}

std::vector<int> FieldsIn(const ColumnRules& column, const Rules& rules) {
  std::set<int> fields;
  VisitSyntax(*sql::ParseExpression(column.generated), [&](const sql::Expr& part) {
    if (!std::holds_alternative<sql::ColumnRef>(part.node)) return;
    fields.merge(plan::ColumnsUsed(BindOverTable(part, rules).expr));
  });
  return {fields.begin(), fields.end()};
}

std::map<int, std::string> GeneratedTerms(const Rules& rules) {
  std::map<int, std::string> terms;
  for (const ColumnRules& column : rules.columns) {
    if (column.generated.empty() || ReadsDictionary(column)) continue;
    const plan::ExprPtr expr = BindGenerated(column, rules).expr;
    const std::string value = PrintOverFields(plan::MakeStrictCast(expr, column.type));
    std::string checks;
    for (const Flaw& flaw : FlawsOf(column, value)) {
      checks += Format("WHEN {} THEN freshet_fail({}, concat({}, {})) = 0 ", flaw.condition,
                       static_cast<int>(ErrorKind::kInvalid),
                       plan::QuoteString(Format("Column `{}`: ", flaw.column)), flaw.cause);
    }
    terms[column.field.id] =
        checks.empty() ? value
                       : Format("CASE WHEN CASE {}ELSE true END THEN {} END", checks, value);
  }
  return terms;
}

}  // namespace freshet::table
