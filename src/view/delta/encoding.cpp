#include "view/delta/encoding.h"

#include "base/error.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "table/dictionary/encoding.h"

namespace freshet::view {

using plan::ExprPtr;
using plan::Lookup;
using plan::NodePtr;

void CheckLookups(const plan::Node& root) {
  int parted = 0;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    parted += node.As<plan::Scan>() && node.As<plan::Scan>()->lookup != Lookup::kNone;
    parted -= plan::LookupOf(node) != Lookup::kNone;
  });
  if (parted > 0) Fail(ErrorKind::kUnsupported, "a dictionary's key that an outer query supplies");
}

Rows Encoded(Workspace& workspace, const plan::Node& join, const Feed& left) {
  if (left.empty()) return {plan::MakeEmpty(join.columns)};
  const auto select = [&](scan::Reader& reader) {
    return SelectKeys(join, left.read(reader, scan::Batch::All(left.inputs())));
  };
  const NodePtr& dictionary = join.inputs[1];
  const auto read = [dictionary,
                     ids = workspace.tables().Encode(*dictionary, {select, left.Rows()})](
                        scan::Reader& reader) { return ids->Read(reader, *dictionary); };
  return Joined(plan::JoinKind::kLeft, workspace.Read(left),
                workspace.ReadWhole(dictionary->columns, read), join.As<plan::Join>()->condition);
}

std::string SelectKeys(const plan::Node& join, const std::string& left) {
  std::vector<std::string> keys;
  for (const ExprPtr& key : plan::KeysOf(join))
    keys.push_back(Format("{} AS v{}", plan::PrintExpr(key), keys.size()));
  return Format("SELECT {} FROM ({})", Join(keys, ", "), left);
}

}  // namespace freshet::view
