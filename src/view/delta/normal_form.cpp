#include "view/delta/normal_form.h"

#include "plan/rewrite/rewrites.h"
#include "plan/rewrite/subqueries.h"
#include "plan/rewrite/ties.h"
#include "view/delta/encoding.h"
#include "view/delta/needed_groups.h"

namespace freshet::view {

plan::NodePtr ToNormalForm(const plan::NodePtr& root, plan::ColumnMaker& maker) {
  // Ties are broken on the query as written, so that no later step changes what is chosen.
  plan::NodePtr node = BreakTies(root, maker);
  node = Unshare(RemoveSubqueries(node, maker), maker);
  node = CountSetOperations(node, maker);
  node = Unshare(SplitDistinctCalls(node, maker), maker);
  node = NumberLimitedRows(node, maker);
  node = StackWindows(node);
  node = SimplifyOuterJoins(node);
  node = PushDownConditions(node);
  node = Unshare(KeepNeededGroups(node), maker);
  node = FindTopK(node);
  node = HoistClock(node, maker);
  node = ProjectLookups(node, maker);
  node = IdentifyTopRows(NarrowInputs(node));
  CheckLookups(*node);
  return node;
}

}  // namespace freshet::view
