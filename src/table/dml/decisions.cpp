#include "table/dml/decisions.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"
#include "scan/snapshot_query.h"
#include "table/spread/leaves.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::MakeLiteral;
using Kind = RowAction::Kind;

// A Scan of a TargetSource as one of these of its files.
plan::NodePtr ScanOfChosen(const plan::Node& node, const std::vector<scan::Input>& chosen) {
  const plan::Scan& op = *node.As<plan::Scan>();
  plan::Scan fields{op.source};
  std::vector<plan::Column> own;
  std::string list = "*";
  for (size_t i = 0; i < op.source_columns.size(); ++i) {
    if (op.source_columns[i] + 1 == std::ssize(op.source->columns)) {
      list += ", row_id AS " + plan::ColumnName(node.columns[i].id);
    } else {
      fields.source_columns.push_back(op.source_columns[i]);
      own.push_back(node.columns[i]);
    }
  }
  const auto files = std::make_shared<const std::vector<scan::Input>>(chosen);
  const auto read = [files, list, stored = plan::MakeNode(fields, {}, own)](
                        scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT {} FROM ({})", list, reader.ReadScan(*stored, batch));
  };
  return FileScan(node.columns, scan::Batch::All(*files), read);
}

void ChooseFiles(Decisions& decisions, const std::stop_token& stop) {
  const plan::NodePtr root = decisions.root;
  decisions.root = plan::ReplaceNodes(root, [&](const plan::NodePtr& node) {
    const auto* op = node->As<plan::Scan>();
    const auto target = op ? std::dynamic_pointer_cast<const TargetSource>(op->source) : nullptr;
    if (!target) return node;
    decisions.files = scan::InputsOfScan(*root, *node, stop);
    return ScanOfChosen(*node, decisions.files);
  });
}

class Planner {
 public:
  Planner(const Rules& rules, const RowChanges& changes, const plan::Environment& environment)
      : rules_(rules), changes_(changes), environment_(environment) {
    decisions_.next_column_id = changes.next_column_id;
  }

  Decisions Plan() {
    const plan::NodePtr rows = WithActions();
    decisions_.row_id = Add(changes_.row_id);
    decisions_.action = Add(plan::MakeColumn(action_));
    const ExprPtr zero = MakeLiteral(int64_t{0}, kBigInt);
    decisions_.sequence =
        Add(changes_.sequence ? MakeCall("coalesce", {changes_.sequence, zero}) : zero);
    for (int i = 0; i < std::ssize(changes_.actions); ++i) {
      const Kind kind = changes_.actions[i].kind;
      if (kind != Kind::kUpdate && kind != Kind::kInsert) continue;
      for (const ColumnRules& column : rules_.columns) AddValue(i, column);
    }
    if (!defects_.empty()) {
      defects_.push_back(MakeLiteral({}, kVarchar));
      decisions_.defect = Add(MakeCall("case", defects_));
    }
    decisions_.root =
        plan::JoinDictionaries(plan::DropUnusedColumns(plan::MakeProject(rows, std::move(items_))),
                               decisions_.next_column_id);
    return std::move(decisions_);
  }

 private:
  plan::Column NewColumn(Type type) { return {.id = decisions_.next_column_id++, .type = type}; }

  plan::Column Add(const ExprPtr& expr) {
    items_.push_back({NewColumn(expr->type), plan::SubstituteColumns(expr, renaming_)});
    return items_.back().column;
  }

  // The rows that take an action, with its index as a column, since a condition may be volatile.
  plan::NodePtr WithActions() {
    std::vector<ExprPtr> branches;
    for (int64_t i = 0; i < std::ssize(changes_.actions); ++i) {
      branches.insert(branches.end(), {changes_.actions[i].condition, MakeLiteral(i, kInt)});
    }
    branches.push_back(MakeLiteral({}, kInt));
    action_ = NewColumn(kInt);
    std::vector<plan::NamedExpr> items = {{action_, MakeCall("case", std::move(branches))}};
    for (const plan::Column& column : changes_.rows->columns) {
      items.push_back({NewColumn(column.type), plan::MakeColumn(column)});
      renaming_[column.id] = plan::MakeColumn(items.back().column);
    }
    return plan::MakeFilter(plan::MakeProject(changes_.rows, std::move(items)),
                            MakeCall("not", {MakeCall("is_null", {plan::MakeColumn(action_)})}));
  }

  // A new key could replace another row without a word. Setting it to what it is does no harm.
  void RefuseNewKey(int index, const ColumnRules& column, const ExprPtr& value) {
    const ExprPtr same = MakeCall(
        "<=>", {plan::MakeCast(value, column.type), changes_.old_values.at(column.field.id)});
    defects_.push_back(OnlyIf(IsOneOf(action_, {index}), MakeCall("not", {same})));
    defects_.push_back(MakeLiteral(
        Format("the key column `{}` cannot be changed. Delete the row and insert another",
               column.field.name),
        kVarchar));
  }

  // Without a join the row is at hand. Otherwise it is fetched later, so that no join holds it.
  ExprPtr OldValue(const ColumnRules& column) const {
    if (changes_.is_joined || scan::HasZonedTimestamp(column.field)) return nullptr;
    return changes_.old_values.at(column.field.id);
  }

  void AddValue(int index, const ColumnRules& column) {
    const RowAction& action = changes_.actions[index];
    const int field = column.field.id;
    const auto given = action.values.find(field);
    ExprPtr value = given == action.values.end() ? nullptr : given->second;
    if (!value && !column.generated.empty()) return;
    // The rows of other actions add no keys. A subquery's would then depend on the row.
    if (value && changes_.actions.size() > 1 && !plan::HasSubquery(value)) {
      value = plan::LookUpOnlyIf(IsOneOf(action_, {index}), value);
    }
    if (action.kind == Kind::kInsert) {
      if (!value) value = DefaultOf(column, environment_);
    } else if (!value || (rules_.IsKeyed() && std::ranges::contains(rules_.key, field))) {
      if (value) RefuseNewKey(index, column, value);
      value = OldValue(column);
    }
    if (value) {
      decisions_.values.emplace(field, Add(OnlyIf(IsOneOf(action_, {index}), value)));
    } else {
      decisions_.keepers[field].push_back(index);
    }
  }

  const Rules& rules_;
  const RowChanges& changes_;
  const plan::Environment& environment_;
  plan::Column action_;
  std::map<plan::ColumnId, ExprPtr> renaming_;
  std::vector<plan::NamedExpr> items_;
  std::vector<ExprPtr> defects_;  // Conditions and causes in turn.
  Decisions decisions_;
};

}  // namespace

Decisions PlanDecisions(const Rules& rules, const RowChanges& changes,
                        const plan::Environment& environment, const std::stop_token& stop) {
  Decisions decisions = Planner(rules, changes, environment).Plan();
  ChooseFiles(decisions, stop);
  return decisions;
}

ExprPtr IsOneOf(const plan::Column& action, const std::vector<int>& indexes) {
  if (indexes.empty()) return MakeLiteral(false, kBoolean);
  std::vector<ExprPtr> args = {plan::MakeColumn(action)};
  for (const int64_t index : indexes) args.push_back(MakeLiteral(index, kInt));
  return MakeCall("in", std::move(args));
}

ExprPtr OnlyIf(ExprPtr condition, ExprPtr value) {
  if (value->type == kNullType) return value;
  const ExprPtr null = MakeLiteral({}, value->type);
  return MakeCall("case", {std::move(condition), std::move(value), null});
}

}  // namespace freshet::table
