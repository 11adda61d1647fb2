// Carries a filter down the tree. At each node it is over that node's columns (see
// column_filter.h), and says that adding or dropping rows that fail it cannot change the result.

#include "plan/pruning.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "plan/calls.h"
#include "plan/column_filter.h"
#include "plan/definitions.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

using Test = iceberg::Filter;
using iceberg::FilterOp;

// Joins can copy a filter at each level. One that grows past this is given up.
constexpr size_t kMaxLeaves = 20'000;

template <typename Map>
Test MapLeaves(const Test& test, const Map& map) {
  if (test.op == FilterOp::kTrue || test.op == FilterOp::kFalse) return test;
  if (test.op != FilterOp::kAnd && test.op != FilterOp::kOr) return map(test);
  std::vector<Test> operands;
  operands.reserve(test.children.size());
  for (const Test& child : test.children) operands.push_back(MapLeaves(child, map));
  return (test.op == FilterOp::kAnd ? Test::And : Test::Or)(std::move(operands));
}

size_t CountLeaves(const Test& test) {
  size_t leaves = test.children.empty() ? 1 : 0;
  for (const Test& child : test.children) leaves += CountLeaves(child);
  return leaves;
}

// `test` over the columns that `definitions` are made of. It says nothing of undefined ones.
Test Rewrite(const Test& test, const Definitions& definitions) {
  return MapLeaves(test, [&](const Test& leaf) {
    const auto found = definitions.find(leaf.field_id);
    return found == definitions.end() ? Test::True() : Constrain(found->second, leaf);
  });
}

// The columns that every call is partitioned by. A test of those keeps or drops whole partitions.
Definitions PartitionColumns(const Window& window, const Node& input) {
  Definitions definitions = OwnColumns(input);
  for (const WindowCall& call : window.calls) {
    std::erase_if(definitions, [&](const auto& entry) {
      return std::ranges::none_of(call.partition,
                                  [&](const ExprPtr& key) { return SameExpr(key, entry.second); });
    });
  }
  return definitions;
}

bool RejectsRowOfNulls(const Test& test) {
  return MapLeaves(test, [](const Test& leaf) {
           return leaf.op == FilterOp::kIsNull ? Test::True() : Test::False();
         }).op == FilterOp::kFalse;
}

// The columns of the join's other input that `condition` equates with columns of `side`.
Definitions EqualColumns(const ExprPtr& condition, const Definitions& side) {
  Definitions equal;
  for (const ExprPtr& conjunct : Conjuncts(condition)) {
    if (!IsCall(*conjunct, "=")) continue;
    ExprPtr own = conjunct->args[0];
    ExprPtr other = conjunct->args[1];
    if (own->kind != ExprKind::kColumn || other->kind != ExprKind::kColumn) continue;
    if (side.contains(other->column)) std::swap(own, other);
    if (side.contains(own->column) && !side.contains(other->column)) equal[other->column] = own;
  }
  return equal;
}

Test BelowJoin(const Test& test, const Join& join, const Node& input, bool is_left) {
  const JoinKind kind = join.kind;
  const bool keeps_unmatched =
      kind == JoinKind::kFull ||
      (is_left ? kind == JoinKind::kLeft || kind == JoinKind::kAnti : kind == JoinKind::kRight);
  const bool is_padded =
      kind == JoinKind::kFull || kind == (is_left ? JoinKind::kRight : JoinKind::kLeft);

  const Definitions own = OwnColumns(input);
  Test result = Rewrite(test, own);
  // Dropping a row may leave a row of NULLs in its place, which must fail too.
  if (is_padded && !RejectsRowOfNulls(result)) result = Test::True();
  if (keeps_unmatched || !join.condition) return result;

  // A row matters only through its matches, which pass the condition and share its keys.
  const Test matches = ColumnFilter(join.condition);
  const Definitions equal = EqualColumns(join.condition, own);
  return Test::And({result, Rewrite(matches, own), Rewrite(matches, equal), Rewrite(test, equal)});
}

Test Below(const Test& test, const Node& node, size_t index) {
  const Node& input = *node.inputs[index];
  if (const auto* filter = node.As<Filter>()) {
    return Test::And({test, ColumnFilter(filter->condition)});
  }
  if (const auto* window = node.As<Window>()) {
    return Rewrite(test, PartitionColumns(*window, input));
  }
  if (const auto* top = node.As<TopK>()) {
    return Rewrite(test, PartitionColumns({{{.partition = top->partition}}}, input));
  }
  if (const auto* join = node.As<Join>()) return BelowJoin(test, *join, input, index == 0);
  if (const auto* sort = node.As<Sort>()) {
    return sort->limit || sort->offset > 0 ? Test::True() : test;
  }
  return Rewrite(test, DefinitionsOf(node, input));
}

// Adds to `found` the filter at each place where `scan` appears.
void Descend(const Node& node, const Test& test, const Node& scan, std::vector<Test>& found) {
  if (&node == &scan) found.push_back(test);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    bool holds_scan = false;
    VisitNodes(*node.inputs[i], [&](const Node& below) { holds_scan |= &below == &scan; });
    if (!holds_scan) continue;
    const Test below = Below(test, node, i);
    Descend(*node.inputs[i], CountLeaves(below) > kMaxLeaves ? Test::True() : below, scan, found);
  }
  for (const ExprPtr& expr : ExprsOf(node)) {
    VisitExprs(expr, [&](const Expr& part) {
      if (part.subquery) Descend(*part.subquery, Test::True(), scan, found);
    });
  }
}

}  // namespace

iceberg::Filter ScanFilter(const Node& root, const Node& scan) {
  const Scan* op = scan.As<Scan>();
  std::vector<Test> found;
  Descend(root, Test::True(), scan, found);
  Ensure(op != nullptr && !found.empty(), "ScanFilter takes a Scan of the tree");

  std::map<ColumnId, int> fields;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const int field = op->source->columns[op->source_columns[i]].pruning_field_id;
    if (field >= 0) fields[scan.columns[i].id] = field;
  }
  return MapLeaves(Test::Or(std::move(found)), [&](const Test& leaf) {
    const auto field = fields.find(leaf.field_id);
    return field == fields.end() ? Test::True() : Test::Leaf(field->second, leaf.op, leaf.values);
  });
}

}  // namespace freshet::plan
