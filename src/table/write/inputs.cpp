#include "table/write/inputs.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "plan/calls.h"
#include "plan/rewrite/row_order.h"
#include "plan/sketches.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"
#include "scan/sources.h"
#include "table/write/conversion.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;

// What a new key of a partial update gets in a NOT NULL column that has no default.
ExprPtr ZeroOf(Type type) {
  const char* text = type.IsTemporal()                        ? "1970-01-01"
                     : type.kind == TypeKind::kArray          ? "[]"
                     : type.IsNested() || type == kJson       ? "{}"
                     : type == kVarchar || type == kVarbinary ? ""
                                                              : "0";
  return plan::MakeLiteral(text, kVarchar);
}

class Gatherer {
 public:
  Gatherer(const Rules& rules, const Feed& feed, const StagingOptions& options)
      : rules_(rules), feed_(feed), options_(options), rows_(feed.root) {
    inputs_.next_column_id = std::max(feed.next_column_id, 1);
  }

  Inputs Gather() {
    TakeOrder();
    KeepOrder();
    const bool is_partial = IsPartial();
    for (const ColumnRules& column : rules_.columns) AddColumn(column, is_partial);
    if (feed_.is_delete && !rules_.IsKeyed()) {
      Fail(ErrorKind::kInvalid, "Only a table with a key can delete rows through __op");
    }
    if (feed_.is_delete) inputs_.is_delete = Add(feed_.is_delete);
    if (feed_.line) inputs_.line = Add(feed_.line);
    inputs_.sequence = feed_.sequence ? Add(feed_.sequence) : inputs_.line;
    for (const auto& [field, text] : feed_.lost) inputs_.lost[field] = Add(text);
    if (feed_.raw_line) inputs_.raw_line = Add(feed_.raw_line);
    if (feed_.defect) inputs_.defect = Add(feed_.defect);
    inputs_.root = plan::DropUnusedColumns(plan::MakeProject(rows_, std::move(items_)));
    return std::move(inputs_);
  }

 private:
  plan::Column Add(ExprPtr expr) {
    for (const auto& renaming : renamings_) expr = plan::SubstituteColumns(expr, renaming);
    return AddOverRows(std::move(expr));
  }

  plan::Column AddOverRows(ExprPtr expr) {
    const plan::Column column{.id = inputs_.next_column_id++, .type = expr->type};
    items_.push_back({column, std::move(expr)});
    return column;
  }

  // Sorting wide rows could take any amount of memory, and only their keys decide anything.
  void TakeOrder() {
    plan::NodePtr node = rows_;
    std::vector<std::map<plan::ColumnId, ExprPtr>> renamings;
    for (; node->As<plan::Project>(); node = node->inputs.front()) {
      auto& renaming = renamings.emplace_back();
      for (const auto& [column, expr] : node->As<plan::Project>()->items) {
        if (plan::IsVolatile(expr) || plan::HasSubquery(expr)) return;
        renaming[column.id] = expr;
      }
    }
    const auto* sort = node->As<plan::Sort>();
    // Under a LIMIT, items could fail on the rows that it drops, so the query stays as it is.
    if (!sort || sort->limit || sort->offset > 0) return;
    rows_ = node->inputs.front();
    renamings_ = std::move(renamings);
    if (!rules_.MergesAtCommit()) return;
    for (const plan::SortKey& key : sort->keys) {
      inputs_.order.push_back({AddOverRows(key.expr), key.descending, key.nulls_first});
    }
  }

  // The later row wins a key, also where the rows have been looked up in a dictionary.
  void KeepOrder() {
    if (!rules_.MergesAtCommit() || feed_.sequence || feed_.line) return;
    const auto has_order = [](const plan::Source& source) {
      return dynamic_cast<const scan::IcebergSource*>(&source) == nullptr;
    };
    const plan::NodePtr placed = plan::WithPlaces(rows_, has_order, inputs_.next_column_id);
    if (!placed) return;
    rows_ = placed;
    inputs_.order.push_back({AddOverRows(plan::MakeColumn(placed->columns.back()))});
  }

  bool IsGiven(int field) const {
    return feed_.values.contains(field) || feed_.stored_values.contains(field);
  }

  bool IsPartial() const {
    if (!options_.partial_update) return false;
    if (!rules_.IsKeyed()) Fail(ErrorKind::kInvalid, "A partial update needs a table with a key");
    for (const ColumnRules& column : rules_.columns) {
      const int field = column.field.id;
      if (!std::ranges::contains(rules_.key, field) || IsGiven(field)) continue;
      // Where the table makes up the key, every row is new.
      if (column.auto_increment) return false;
      if (!column.generated.empty()) continue;
      Fail(ErrorKind::kInvalid, "A partial update needs all key columns, but `{}` is missing",
           column.field.name);
    }
    return true;
  }

  void AddValue(const ColumnRules& column, const ExprPtr& value) {
    if (!CanConvert(value->type, column.type)) {
      Fail(ErrorKind::kInvalid, "Column `{}` is {}, and cannot take a value of the type {}{}",
           column.field.name, TypeName(column.type), TypeName(value->type),
           plan::HowToMake(column.type));
    }
    inputs_.values[column.field.id].push_back(Add(value));
  }

  void AddDefault(const ColumnRules& column, bool is_partial) {
    if (is_partial) inputs_.kept_fields.push_back(column.field.id);
    ExprPtr value = DefaultOf(column, options_.environment);
    if (value->type == kNullType && column.field.required && !column.auto_increment) {
      if (!is_partial && !feed_.is_delete) {
        Fail(ErrorKind::kInvalid, "Column `{}` is NOT NULL and has no default, so it needs a value",
             column.field.name);
      }
      if (is_partial) value = ZeroOf(column.type);
    }
    AddValue(column, value);
  }

  void AddColumn(const ColumnRules& column, bool is_partial) {
    const int field = column.field.id;
    if (!column.generated.empty()) {
      if (!feed_.values.contains(field)) return;
      Fail(ErrorKind::kInvalid, "Column `{}` is generated, and cannot be given a value",
           column.field.name);
    }
    if (!IsGiven(field)) AddDefault(column, is_partial);
    for (auto [at, end] = feed_.values.equal_range(field); at != end; ++at) {
      AddValue(column, at->second);
    }
    for (auto [at, end] = feed_.stored_values.equal_range(field); at != end; ++at) {
      inputs_.stored_values[field].push_back(Add(at->second));
    }
  }

  const Rules& rules_;
  const Feed& feed_;
  const StagingOptions& options_;
  plan::NodePtr rows_;
  // In turn, these lead from the feed's columns to those of `rows_`.
  std::vector<std::map<plan::ColumnId, ExprPtr>> renamings_;
  std::vector<plan::NamedExpr> items_;
  Inputs inputs_;
};

}  // namespace

Inputs GatherInputs(const Rules& rules, const Feed& feed, const StagingOptions& options) {
  return Gatherer(rules, feed, options).Gather();
}

}  // namespace freshet::table
