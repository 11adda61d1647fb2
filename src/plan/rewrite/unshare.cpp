// Each use of a node gets a copy with columns of its own, so that later rewrites can change one use
// alone, and can bring any two nodes together without their ids colliding.

#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// Nested subqueries and DISTINCT aggregates can each double a tree.
constexpr int kMaxNodes = 4000;

class Copier {
 public:
  explicit Copier(ColumnMaker& maker) : maker_(maker) {}

  // The copy's columns match the original's by position.
  NodePtr Copy(const Node& node) {
    if (++copied_ > kMaxNodes) {
      Fail(ErrorKind::kUnsupported, "a query whose plan has more than {} operators", kMaxNodes);
    }
    std::vector<NodePtr> inputs;
    inputs.reserve(node.inputs.size());
    std::map<ColumnId, ExprPtr> renamed;
    for (const NodePtr& input : node.inputs) {
      const Node& copy = *inputs.emplace_back(Copy(*input));
      for (size_t i = 0; i < copy.columns.size(); ++i) {
        renamed.emplace(input->columns[i].id, MakeColumn(copy.columns[i]));
      }
    }
    Operator op = node.op;
    ChangeExprs(op, [&](ExprPtr& expr) { expr = SubstituteColumns(expr, renamed); });
    RenewOutputs(op);
    std::vector<Column> columns;
    if (inputs.empty() || node.As<SetOperation>()) columns = node.columns;
    for (Column& column : columns) Renew(column);
    return MakeNode(std::move(op), std::move(inputs), std::move(columns));
  }

 private:
  void Renew(Column& column) { column = maker_.Make(column.type, column.name); }

  void RenewOutputs(Operator& op) {
    if (auto* project = std::get_if<Project>(&op)) {
      std::set<ColumnId> passed;
      for (auto& [column, expr] : project->items) {
        if (expr->kind == ExprKind::kColumn && passed.insert(expr->column).second) {
          column.id = expr->column;
        } else {
          Renew(column);
        }
      }
    } else if (auto* aggregate = std::get_if<Aggregate>(&op)) {
      for (NamedExpr& key : aggregate->keys) Renew(key.column);
      for (AggregateCall& call : aggregate->calls) Renew(call.column);
    } else if (auto* window = std::get_if<Window>(&op)) {
      for (WindowCall& call : window->calls) Renew(call.call.column);
    } else if (auto* unnest = std::get_if<Unnest>(&op)) {
      for (NamedExpr& array : unnest->arrays) Renew(array.column);
    }
  }

  ColumnMaker& maker_;
  int copied_ = 0;
};

}  // namespace

NodePtr Unshare(const NodePtr& root, ColumnMaker& maker) { return Copier(maker).Copy(*root); }

}  // namespace freshet::plan
