#include "plan/walk.h"

#include <gtest/gtest.h>

#include "plan/plan_fixture.h"

namespace freshet::plan {
namespace {

constexpr const char* kCorrelated =
    "SELECT k FROM t WHERE EXISTS (SELECT 1 FROM u WHERE y = x AND u.k > 0)";

TEST(Walk, FindsAndSubstitutesCorrelatedColumns) {
  const NodePtr filter = BindText(kCorrelated).root->inputs.front();
  const ExprPtr& condition = filter->As<Filter>()->condition;
  const ColumnId x = filter->columns.back().id;
  EXPECT_EQ(ColumnsUsed(condition), std::set{x});
  EXPECT_EQ(ColumnsUsed(SubstituteColumns(condition, {{x, MakeColumn({999, "z", kBigInt})}})),
            std::set{999});
}

TEST(Walk, ReplacesNodesInSubqueriesAndSharesTheRest) {
  const NodePtr root = BindText(kCorrelated).root;
  EXPECT_EQ(ReplaceNodes(root, [](const NodePtr& node) { return node; }), root);

  const NodePtr replaced = ReplaceNodes(root, [](const NodePtr& node) {
    const auto* scan = node->As<Scan>();
    return scan && scan->source->name == "u" ? MakeNode(Values{}, {}, node->columns) : node;
  });
  const Node& filter = *replaced->inputs.front();
  EXPECT_EQ(Shape(*filter.As<Filter>()->condition->subquery), "Project(Filter(Values()))");
  EXPECT_EQ(filter.inputs, root->inputs.front()->inputs);
}

}  // namespace
}  // namespace freshet::plan
