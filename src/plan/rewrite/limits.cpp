// ORDER BY o LIMIT n OFFSET m = the rows with m < row_number() OVER (ORDER BY o) <= m + n

#include "plan/rewrite/limits.h"

#include <utility>

#include "plan/calls.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {

NodePtr NumberRows(const NodePtr& input, const Sort& sort, ColumnMaker& maker) {
  if (sort.limit == 0) return MakeFilter(input, MakeLiteral(false, kBoolean));
  const AggregateCall number = MakeAggregate("row_number", {}, maker.Make(kBigInt).id);
  std::vector<ExprPtr> bounds;
  if (sort.offset > 0) {
    bounds.push_back(MakeCall(">", {MakeColumn(number.column), MakeInteger(sort.offset)}));
  }
  if (sort.limit && *sort.limit < INT64_MAX - sort.offset) {
    const ExprPtr last = MakeInteger(sort.offset + *sort.limit);
    bounds.push_back(MakeCall("<=", {MakeColumn(number.column), last}));
  }
  if (bounds.empty()) return input;
  const NodePtr numbered = MakeNode(Window{{{.call = number, .order = sort.keys}}}, {input});
  return Keep(MakeFilter(numbered, AllOf(std::move(bounds))), input->columns);
}

NodePtr NumberLimitedRows(const NodePtr& root, ColumnMaker& maker) {
  return ReplaceNodes(root, [&](const NodePtr& node) {
    const auto* sort = node->As<Sort>();
    return sort ? NumberRows(node->inputs.front(), *sort, maker) : node;
  });
}

}  // namespace freshet::plan
