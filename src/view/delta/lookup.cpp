#include "view/delta/lookup.h"

#include <algorithm>
#include <array>

#include "plan/calls.h"
#include "plan/definitions.h"
#include "plan/join_condition.h"
#include "plan/rewrite/conditions.h"
#include "plan/walk.h"
#include "view/delta/join_block.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using plan::JoinKind;
using plan::NodePtr;
using Keys = std::vector<Equality>;

// Reading one file of fewer rows costs less than finding out which part of it to read.
constexpr int64_t kWorthPruningRows = 100'000;

bool IsWorthPruning(Tables& tables, const plan::Node& node) {
  bool is_worth = false;
  plan::VisitNodes(node, [&](const plan::Node& below) {
    if (!below.As<plan::Scan>()) return;
    const Tables::Size size = tables.SizeOf(below);
    is_worth |= size.files > 1 || size.rows > kWorthPruningRows;
  });
  return is_worth;
}

bool HasJoin(const plan::Node& node) {
  return node.As<plan::Join>() ||
         std::ranges::any_of(node.inputs, [](const NodePtr& input) { return HasJoin(*input); });
}

// The keys that can be tested on `input` already, given what the columns above it are made of.
Keys KeysOn(const plan::Node& input, Keys keys, const plan::Definitions& definitions = {}) {
  const std::set<plan::ColumnId> columns = plan::IdsOf(input.columns);
  for (Equality& key : keys) key.sought = plan::SubstituteColumns(key.sought, definitions);
  std::erase_if(keys, [&](const Equality& key) {
    return !plan::UsesOnly(key.sought, columns) || plan::ColumnsUsed(key.sought).empty() ||
           plan::CanFail(key.sought);
  });
  return keys;
}

// Takes the keys down to the input of each join that has them, so that its matching rows can in
// turn prune the join's other inputs.
class Lookup {
 public:
  Lookup(Evaluator& evaluator, Rows known) : evaluator_(evaluator), known_(std::move(known)) {}

  NodePtr Find(const NodePtr& node, const Keys& keys) {
    if (keys.empty()) return node;
    if (!HasJoin(*node)) return Pruned(node, keys);
    if (const auto* join = node->As<plan::Join>()) {
      return join->kind == JoinKind::kInner ? FindInBlock(node, keys) : FindOnLeft(node, keys);
    }
    std::vector<NodePtr> inputs;
    inputs.reserve(node->inputs.size());
    for (const NodePtr& input : node->inputs) {
      inputs.push_back(Find(input, KeysOn(*input, keys, plan::DefinitionsOf(*node, *input))));
    }
    return plan::WithInputs(*node, std::move(inputs));
  }

 private:
  NodePtr Pruned(const NodePtr& node, const Keys& keys) {
    Workspace& workspace = evaluator_.workspace();
    if (!IsWorthPruning(workspace.tables(), *node)) return node;
    const KeyRanges ranges = FindKeyRanges(workspace, known_, keys);
    return plan::Where(workspace.Pin(node, *plan::Where(node, ranges.fine)), ranges.coarse);
  }

  Known Exactly(const NodePtr& node, const Keys& keys) {
    return {Matching({Find(node, keys)}, known_, keys), node->columns};
  }

  NodePtr FindInBlock(const NodePtr& node, const Keys& keys) {
    const JoinBlock block(node);
    const auto start = std::ranges::max_element(
        block.inputs, {}, [&](const NodePtr& input) { return KeysOn(*input, keys).size(); });
    const Keys own = KeysOn(**start, keys);
    if (own.empty()) return node;
    std::vector<NodePtr> others = block.inputs;
    std::erase(others, *start);
    const Known joined = block.JoinAll(evaluator_, Exactly(*start, own), others, Near);
    return plan::Keep(plan::Where(joined.rows.node, plan::AllOf(block.afterwards)), node->columns);
  }

  NodePtr FindOnLeft(const NodePtr& node, const Keys& keys) {
    const plan::Join& join = *node->As<plan::Join>();
    const NodePtr &left = node->inputs[0], &right = node->inputs[1];
    const Keys own = KeysOn(*left, keys);
    if (own.empty() || join.kind == JoinKind::kFull) return Pruned(node, keys);
    Known found = Exactly(left, own);
    const Rows matches =
        Near(evaluator_, right, found,
             EqualitiesOf(plan::Conjuncts(join.condition), left->columns, right->columns));
    return plan::Keep(Joined(join.kind, found.rows, matches, join.condition).node, node->columns);
  }

  Evaluator& evaluator_;
  const Rows known_;
};

}  // namespace

Known KnownOf(Workspace& workspace, const Feed& feed) {
  return {workspace.Read(feed), feed.columns};
}

Keys EqualitiesOf(std::span<const ExprPtr> conjuncts, std::span<const plan::Column> known,
                  std::span<const plan::Column> sought) {
  Keys keys;
  for (const ExprPtr& conjunct : conjuncts) {
    if (!plan::IsEquality(conjunct)) continue;
    if (const auto terms = plan::ComparedTerms(*conjunct, known, sought)) {
      keys.push_back({terms->front(), terms->back(), plan::IsCall(*conjunct, "<=>")});
    }
  }
  return keys;
}

Rows Matching(const Rows& rows, const Rows& known, std::span<const Equality> keys) {
  std::vector<ExprPtr> tests;
  tests.reserve(keys.size());
  for (const Equality& key : keys) {
    tests.push_back(plan::MakeCall(key.matches_null ? "<=>" : "=", {key.sought, key.known}));
  }
  return tests.empty() ? rows : Joined(JoinKind::kSemi, rows, known, plan::AllOf(std::move(tests)));
}

Rows Near(Evaluator& evaluator, const NodePtr& node, Known& known, std::span<const Equality> keys) {
  Workspace& workspace = evaluator.workspace();
  const bool prunes =
      !keys.empty() && !known.rows.empty() && IsWorthPruning(workspace.tables(), *node);
  if (prunes) known.rows = workspace.Read(workspace.Store(known.rows, known.columns));
  if (known.rows.empty()) return {plan::MakeEmpty(node->columns)};
  Rows present = evaluator.Present(node);
  if (!prunes) return present;
  return {Lookup(evaluator, known.rows).Find(present.node, {keys.begin(), keys.end()})};
}

Rows OldNear(Evaluator& evaluator, const NodePtr& node, Known& known,
             std::span<const Equality> keys) {
  Workspace& workspace = evaluator.workspace();
  const std::array terms = {Near(evaluator, node, known, keys),
                            Negated(workspace.Read(evaluator.NetChange(node)))};
  return Sum(node->columns, terms, workspace.maker());
}

Tables::Size SizeBelow(Tables& tables, const plan::Node& node) {
  Tables::Size total;
  plan::VisitNodes(node, [&](const plan::Node& below) {
    if (!below.As<plan::Scan>()) return;
    const Tables::Size size = tables.SizeOf(below);
    total = {total.rows + size.rows, total.files + size.files};
  });
  return total;
}

}  // namespace freshet::view
