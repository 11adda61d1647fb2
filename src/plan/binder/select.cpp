// One SELECT. Its clauses are first bound over the FROM clause's columns. If it turns out to be
// grouped, they are then rewritten over the groups.

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "plan/binder/expressions.h"
#include "plan/binder/grouping_sets.h"
#include "plan/binder/queries.h"
#include "plan/walk.h"
#include "sql/secrets.h"

namespace freshet::plan {
namespace {

using enum Clause::Aliases;

class SelectBinder {
 public:
  SelectBinder(BindState& state, const sql::Select& select, const sql::Query& query,
               const Relation& input, const Enclosing& enclosing)
      : state_(state), select_(select), query_(query), input_(input), enclosing_(enclosing) {
    parts_.named_windows = select.windows;
  }

  NodePtr Bind() {
    NodePtr node = input_.node;
    BindItems();
    if (select_.where) node = MakeFilter(node, In({"WHERE"}).BindCondition(*select_.where));
    BindKeys();
    BindLaterClauses();
    BindGroupings();
    if (IsGrouped()) {
      RewriteOverGroups();
      const Aggregate aggregate{parts_.keys, parts_.aggregates};
      node = sets_ ? sets_->Group(node, aggregate) : MakeAggregation(node, aggregate);
    }
    if (having_) node = MakeFilter(node, having_, "HAVING");
    if (!parts_.windows.empty()) node = MakeNode(Window{parts_.windows}, {node});
    if (qualify_) node = MakeFilter(node, qualify_, "QUALIFY");
    return BindOutput(state_, node, parts_.items, select_.distinct, order_, query_);
  }

 private:
  ExprBinder In(Clause clause) { return {state_, input_.scope, enclosing_, clause, &parts_}; }

  bool IsGrouped() const { return !parts_.keys.empty() || !parts_.aggregates.empty() || sets_; }

  // The number of keys if `expr` is none of them.
  size_t PositionOfKey(const ExprPtr& expr) const {
    const auto is_same = [&](const NamedExpr& key) { return SameExpr(key.expr, expr); };
    return std::ranges::find_if(parts_.keys, is_same) - parts_.keys.begin();
  }

  void BindStar(const sql::SelectItem& star) {
    std::vector<const ScopeColumn*> columns = input_.scope.Star(star.star_qualifier, star.location);
    for (const sql::Name& name : star.star_excludes) {
      const auto is_named = [&](const ScopeColumn* column) {
        return EqualsIgnoreCase(column->name, name.parts.back());
      };
      if (std::erase_if(columns, is_named) == 0)
        input_.scope.FailUnknown(name.parts, name.location);
    }
    if (columns.empty())
      sql::FailAt(star.location, ErrorKind::kInvalid, "EXCLUDE leaves no column");
    for (const ScopeColumn* column : columns) {
      const ExprPtr expr = state_.Mention(column->Read(star.location), star.location);
      parts_.items.push_back(state_.Name(column->name, expr));
    }
  }

  void BindItems() {
    ExprBinder binder = In({"SELECT", kNever, true, true});
    for (const sql::SelectItem& item : select_.items) {
      if (item.expr) {
        const auto* column = std::get_if<sql::ColumnRef>(&item.expr->node);
        std::string name =
            item.alias.value_or(column ? column->parts.back() : sql::WithoutSecrets(item.text));
        parts_.items.push_back(state_.Name(std::move(name), binder.Bind(*item.expr)));
      } else {
        BindStar(item);
      }
      BindState::CheckListLength(parts_.items.size(), "columns", item.location);
    }
  }

  // A key is named like the item or column that it is.
  void AddKey(const ExprPtr& expr, sql::Location location) {
    if (parts_.IsKey(expr)) return;
    BindState::CheckListLength(parts_.keys.size() + 1, "GROUP BY keys", location);
    const auto item = std::ranges::find_if(
        parts_.items, [&](const NamedExpr& other) { return SameExpr(other.expr, expr); });
    const std::string* name = item != parts_.items.end() ? &item->column.name : InputName(*expr);
    parts_.keys.push_back(state_.Name(name ? *name : "key", expr));
  }

  void BindKeys() {
    ExprBinder binder = In({"GROUP BY", kIfNoColumn});
    std::vector<size_t> positions;
    positions.reserve(select_.group_by.size());
    for (const sql::ExprPtr& key : select_.group_by) {
      const ExprPtr expr = binder.BindKey(*key);
      AddKey(expr, key->location);
      positions.push_back(PositionOfKey(expr));
    }
    if (!select_.grouping_sets.empty()) BindSets(positions);
    if (!select_.group_by_all) return;
    for (const NamedExpr& item : parts_.items) {
      const bool is_constant = ColumnsUsed(item.expr).empty() && !parts_.aggregates.empty();
      if (!is_constant && !parts_.UsesAggregate(item.expr) && !parts_.UsesWindow(item.expr)) {
        AddKey(item.expr, query_.location);
      }
    }
  }

  // `positions` says which key each expression of GROUP BY has become.
  void BindSets(const std::vector<size_t>& positions) {
    std::vector<std::vector<size_t>> sets = select_.grouping_sets;
    for (std::vector<size_t>& set : sets) {
      for (size_t& key : set) key = positions[key];
    }
    sets_.emplace(state_, std::move(sets));
    for (size_t i = 0; i < positions.size(); ++i) {
      // Nothing would tell a mention of such a key from the same constant elsewhere.
      if (parts_.keys[positions[i]].expr->IsLiteral() && !sets_->IsInAll(positions[i])) {
        sql::FailAt(select_.group_by[i]->location, ErrorKind::kUnsupported,
                    "A constant cannot be in only some grouping sets. Select it in a subquery");
      }
    }
  }

  void BindGroupings() {
    for (const SelectParts::Grouping& call : parts_.groupings) {
      std::vector<size_t> keys;
      keys.reserve(call.keys.size());
      for (const ExprPtr& key : call.keys) keys.push_back(PositionOfKey(key));
      if (std::ranges::contains(keys, parts_.keys.size())) {
        sql::FailAt(call.location, ErrorKind::kInvalid, "The arguments of '{}' must be in GROUP BY",
                    call.column.name);
      }
      const ExprPtr value = sets_ ? sets_->Grouping(keys) : MakeLiteral(int64_t{0}, kBigInt);
      state_.CountExpr(*value, call.location);
      groupings_[call.column.id] = value;
    }
  }

  void BindLaterClauses() {
    if (select_.having) having_ = In({"HAVING", kIfNoKey, true}).BindCondition(*select_.having);
    if (select_.qualify) {
      qualify_ = In({"QUALIFY", IsGrouped() ? kIfNoKey : kIfNoColumn, true, true})
                     .BindCondition(*select_.qualify);
    }
    ExprBinder binder = In({"ORDER BY", kFirst, true, true});
    for (const sql::OrderItem& key : query_.order_by) {
      BindState::CheckListLength(order_.size() + 1, "ORDER BY keys", key.expr->location);
      order_.push_back({binder.BindKey(*key.expr), key.descending, key.nulls_first});
    }
  }

  // The name of `expr` if it is a column of the FROM clause, or else null.
  const std::string* InputName(const Expr& expr) const {
    if (expr.kind != ExprKind::kColumn) return nullptr;
    for (const ScopeColumn& column : input_.scope.columns) {
      if (column.expr->column == expr.column) return &column.name;
    }
    return nullptr;
  }

  ExprPtr OverGroups(const ExprPtr& expr) const {
    return ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
      // Some functions need their literal arguments to stay literals.
      if (part->IsLiteral()) return part;
      if (part->kind == ExprKind::kColumn && groupings_.contains(part->column)) {
        return groupings_.at(part->column);
      }
      for (const NamedExpr& key : parts_.keys) {
        if (SameExpr(key.expr, part)) return MakeColumn(key.column);
      }
      if (const std::string* name = InputName(*part)) {
        sql::FailAt(state_.LocationOf(part, query_.location), ErrorKind::kInvalid,
                    "Column '{}' must be in GROUP BY or inside an aggregate function", *name);
      }
      return nullptr;
    });
  }

  void RewriteOverGroups() {
    const auto rewrite = [&](ExprPtr& expr) {
      if (expr) expr = OverGroups(expr);
    };
    for (NamedExpr& item : parts_.items) rewrite(item.expr);
    rewrite(having_);
    Operator windows = Window{std::move(parts_.windows)};
    ChangeExprs(windows, rewrite);
    parts_.windows = std::move(std::get<Window>(windows).calls);
    rewrite(qualify_);
    for (SortKey& key : order_) rewrite(key.expr);
  }

  BindState& state_;
  const sql::Select& select_;
  const sql::Query& query_;
  const Relation& input_;
  const Enclosing& enclosing_;
  SelectParts parts_;
  std::optional<GroupingSets> sets_;
  std::map<ColumnId, ExprPtr> groupings_;  // What each call of grouping() is over the groups.
  ExprPtr having_;
  ExprPtr qualify_;
  std::vector<SortKey> order_;
};

}  // namespace

NodePtr BindSelect(BindState& state, const sql::Select& select, const sql::Query& query,
                   const Relation& input, const Enclosing& enclosing) {
  return SelectBinder(state, select, query, input, enclosing).Bind();
}

}  // namespace freshet::plan
