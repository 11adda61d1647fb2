#include "plan/binder/state.h"

#include <algorithm>
#include <utility>

#include "plan/dictionaries.h"
#include "plan/sketches.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

constexpr int kMaxDepth = 400;
constexpr int kMaxExprHeight = 1000;
constexpr int kMaxRelations = 4096;
constexpr int64_t kMaxTerms = 500'000;
// DuckDB's planning time doubles with each of these levels, and it cannot be interrupted.
constexpr int kMaxAggregationDepth = 18;

// The most aggregations on one path. DuckDB plans a subquery in an expression as one, too.
int AggregationDepth(const Node& node) {
  int depth = 0;
  for (const NodePtr& input : node.inputs) depth = std::max(depth, AggregationDepth(*input));
  for (const ExprPtr& expr : ExprsOf(node)) {
    VisitExprs(expr, [&](const Expr& part) {
      if (part.subquery) depth = std::max(depth, 1 + AggregationDepth(*part.subquery));
    });
  }
  return node.As<Aggregate>() ? depth + 1 : depth;
}

[[noreturn]] void FailTooDeep(sql::Location location) {
  sql::FailAt(location, ErrorKind::kInvalid, "The query is nested too deeply");
}

[[noreturn]] void FailTooLarge(sql::Location location, int64_t limit, const char* of_what) {
  sql::FailAt(location, ErrorKind::kInvalid,
              "The query is too large: with its CTEs and aliases written out, it has over {} {}",
              limit, of_what);
}

}  // namespace

BindState::Nesting::Nesting(BindState& state, sql::Location location) : state_(state) {
  if (state_.depth_ == kMaxDepth) FailTooDeep(location);
  ++state_.depth_;
}

BindState::InView::InView(BindState& state, const ViewSource& view) : state_(state) {
  for (const ViewSource* outer : state_.views_) {
    if (outer->database == view.database && outer->name == view.name) {
      Fail(ErrorKind::kInvalid, "The view {}.{} reads itself", view.database, view.name);
    }
  }
  state_.views_.push_back(&view);
}

NamedExpr BindState::Name(std::string name, ExprPtr expr) {
  return {NewColumn(std::move(name), expr->type), std::move(expr)};
}

void BindState::NoteVolatile(const std::string& name) {
  if (volatile_function_.empty()) volatile_function_ = name;
}

ExprPtr BindState::Mention(const ExprPtr& column, sql::Location location) {
  return mentions_.emplace_back(std::make_shared<const Expr>(*column), location).first;
}

sql::Location BindState::LocationOf(const ExprPtr& mention, sql::Location otherwise) const {
  for (const auto& [expr, location] : mentions_) {
    if (expr == mention) return location;
  }
  return otherwise;
}

void BindState::CountRelation(sql::Location location) {
  if (++relations_ > kMaxRelations) FailTooLarge(location, kMaxRelations, "tables and SELECTs");
  if (next_column_id_ > kMaxTerms) FailTooLarge(location, kMaxTerms, "columns");
}

void BindState::CountExpr(const Expr& expr, sql::Location location) {
  CheckExpr(expr, location);
  terms_ += expr.size;
}

void BindState::CheckExpr(const Expr& expr, sql::Location location) const {
  if (expr.height > kMaxExprHeight) FailTooDeep(location);
  if (terms_ + expr.size > kMaxTerms) FailTooLarge(location, kMaxTerms, "terms");
}

void BindState::CheckListLength(size_t length, const char* of_what, sql::Location location) {
  if (length > kMaxListLength) {
    sql::FailAt(location, ErrorKind::kInvalid, "A query can have at most {} {}", kMaxListLength,
                of_what);
  }
}

BoundQuery BindState::Finish(NodePtr root, sql::Location location) {
  if (AggregationDepth(*root) > kMaxAggregationDepth) {
    sql::FailAt(location, ErrorKind::kInvalid,
                "The query is nested too deeply: it has over {} levels of grouping and subqueries",
                kMaxAggregationDepth);
  }
  CheckSketchUses(*root);
  root = DropUnusedColumns(root);
  if (!context_.keeps_lookups) root = JoinDictionaries(root, next_column_id_);
  return {std::move(root), next_column_id_, volatile_function_};
}

}  // namespace freshet::plan
