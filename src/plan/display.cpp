#include "plan/display.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// It still computes the sketch, so that a malformed one is reported.
const Function kAsNull{.names = {"as_null"}, .sql = "CASE WHEN octet_length($1) < 0 THEN '' END"};

NodePtr Shown(const NodePtr& root, bool hides_sketches) {
  const auto is_changed = [&](const Column& column) {
    return column.type.IsNested() || (hides_sketches && column.type.IsSketch());
  };
  if (std::ranges::none_of(root->columns, is_changed)) return root;
  ColumnId next_id = FirstUnusedId(*root);

  // A second Project above a Sort would lose its order.
  const auto* project = root->As<Project>();
  std::vector<NamedExpr> items;
  for (const Column& column : root->columns) {
    ExprPtr expr = project ? project->items[items.size()].expr : MakeColumn(column);
    if (is_changed(column)) {
      expr = column.type.IsNested() ? MakeCast(expr, kVarchar)
                                    : MakeTypedCall(&kAsNull, {expr}, kVarchar);
    }
    items.push_back({{next_id++, column.name, expr->type}, expr});
  }
  return MakeProject(project ? root->inputs.front() : root, std::move(items));
}

}  // namespace

NodePtr WithNestedAsText(const NodePtr& root) { return Shown(root, /*hides_sketches=*/false); }

NodePtr AsClientsSee(const NodePtr& root) { return Shown(root, /*hides_sketches=*/true); }

}  // namespace freshet::plan
