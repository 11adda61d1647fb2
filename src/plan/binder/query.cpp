// Whole queries: WITH, VALUES and set operations.

#include <set>
#include <utility>

#include "plan/binder/expressions.h"
#include "plan/binder/queries.h"
#include "plan/coercion.h"

namespace freshet::plan {
namespace {

NodePtr BindValues(BindState& state, const sql::Values& values, const Enclosing& enclosing) {
  const Scope no_columns{.outer = enclosing.scope};
  ExprBinder binder(state, no_columns, enclosing, {"VALUES"});
  std::vector<Column> columns;
  columns.reserve(values.rows.front().size());
  for (size_t i = 0; i < values.rows.front().size(); ++i) {
    columns.push_back(state.NewColumn(Format("column_{}", i), kNullType));
  }
  Values bound;
  for (const std::vector<sql::ExprPtr>& row : values.rows) {
    std::vector<ExprPtr>& cells = bound.rows.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      cells.push_back(binder.Bind(*row[i]));
      Type& type = columns[i].type;
      type = At(row[i]->location, [&] { return CommonType(type, cells[i]->type); });
    }
  }
  for (std::vector<ExprPtr>& row : bound.rows) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = Coerce(row[i], columns[i].type);
  }
  return MakeNode(std::move(bound), {}, std::move(columns));
}

// A Project that gives the rows of `input` with the types of `columns`.
NodePtr Conform(BindState& state, const NodePtr& input, const std::vector<Column>& columns) {
  const auto* project = input->As<Project>();
  std::vector<NamedExpr> items;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ExprPtr expr = project ? project->items[i].expr : MakeColumn(input->columns[i]);
    items.push_back(state.Name(columns[i].name, Coerce(expr, columns[i].type)));
  }
  return MakeProject(project ? input->inputs.front() : input, std::move(items));
}

NodePtr BindSetOperation(BindState& state, const sql::SetOperation& set,
                         const Enclosing& enclosing) {
  std::vector<NodePtr> inputs;
  std::vector<Column> columns;
  for (const sql::QueryPtr& query : set.inputs) {
    const std::vector<Column>& own =
        inputs.emplace_back(BindQuery(state, *query, enclosing))->columns;
    if (inputs.size() == 1) {
      for (const Column& column : own) columns.push_back(state.NewColumn(column.name, kNullType));
    }
    if (own.size() != columns.size()) {
      sql::FailAt(query->location, ErrorKind::kInvalid,
                  "Combined queries need equally many columns, but this has {} and the first {}",
                  own.size(), columns.size());
    }
    for (size_t i = 0; i < own.size(); ++i) {
      Type& type = columns[i].type;
      type = At(query->location, [&] { return CommonType(type, own[i].type); });
    }
  }
  for (NodePtr& input : inputs) input = Conform(state, input, columns);
  const SetKind kind = set.op == sql::SetOperator::kUnion       ? SetKind::kUnion
                       : set.op == sql::SetOperator::kIntersect ? SetKind::kIntersect
                                                                : SetKind::kExcept;
  return MakeNode(SetOperation{kind, set.all}, std::move(inputs), std::move(columns));
}

NodePtr BindBody(BindState& state, const sql::Query& query, const Enclosing& enclosing) {
  if (const auto* select = std::get_if<sql::Select>(&query.body)) {
    const Relation input =
        select->from ? BindFrom(state, *select->from, enclosing)
                     : NameColumns(MakeNode(Values{{std::vector<ExprPtr>()}}, {}), {}, enclosing);
    return BindSelect(state, *select, query, input, enclosing);
  }
  const auto* values = std::get_if<sql::Values>(&query.body);
  const auto* set = std::get_if<sql::SetOperation>(&query.body);
  NodePtr node = values ? BindValues(state, *values, enclosing)
                 : set  ? BindSetOperation(state, *set, enclosing)
                        : BindQuery(state, *std::get<sql::QueryPtr>(query.body), enclosing);
  const bool has_clauses = !query.order_by.empty() || query.limit || query.offset > 0;
  if (!values && !set && !has_clauses) return node;
  // ORDER BY and LIMIT then apply as they would to SELECT * FROM (body).
  const sql::Select all{.items = {{.location = query.location}}};
  return BindSelect(state, all, query, NameColumns(node, {}, enclosing), enclosing);
}

}  // namespace

NodePtr BindQuery(BindState& state, const sql::Query& query, const Enclosing& enclosing) {
  const BindState::Nesting nesting(state, query.location);
  state.CountRelation(query.location);
  if (query.with.empty()) return BindBody(state, query, enclosing);
  BindState::CheckListLength(query.with.size(), "CTEs", query.location);
  std::set<std::string_view> names;
  for (const sql::Cte& cte : query.with) {
    if (!names.insert(cte.name).second) {
      sql::FailAt(cte.location, ErrorKind::kInvalid, "WITH defines '{}' twice", cte.name);
    }
  }
  return BindBody(state, query, {enclosing.scope, query.with, &enclosing});
}

BoundQuery Bind(const sql::Query& query, BindContext& context) {
  BindState state(context);
  return state.Finish(BindQuery(state, query, {}), query.location);
}

BoundQuery Bind(const sql::Expr& expr, BindContext& context) {
  const sql::SelectItem item{.expr = std::make_shared<const sql::Expr>(expr), .text = "value"};
  return Bind(sql::Query{.body = sql::Select{.items = {item}}, .location = expr.location}, context);
}

}  // namespace freshet::plan
