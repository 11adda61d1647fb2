#include "view/delta/evaluator.h"

#include <algorithm>

#include "base/error.h"
#include "plan/clock.h"
#include "plan/dictionaries.h"
#include "plan/walk.h"
#include "table/spread/leaves.h"
#include "view/delta/clock.h"
#include "view/delta/encoding.h"
#include "view/delta/inner_join.h"
#include "view/delta/linear.h"
#include "view/delta/outer_join.h"
#include "view/delta/semi_join.h"

namespace freshet::view {
namespace {

using plan::NodePtr;

NodePtr SharedBelowLinear(const NodePtr& node) { return {node, &BelowLinear(*node)}; }

// The linear operators from `top` down, over a feed of the rows below them.
Feed Through(const NodePtr& top, Feed below) {
  if (&BelowLinear(*top) == top.get()) return below;
  below.columns = top->columns;
  below.is_net = !below.retracts;
  below.read = [top, read = std::move(below.read)](scan::Reader& reader, const scan::Batch& batch) {
    const std::vector<Rider> riders = {{"row_id", kBigInt}, {"weight", kBigInt}};
    return ApplyLinear(*top, read(reader, batch), riders);
  };
  return below;
}

// d(A + B) = dA + dB
Rows UnionChange(Evaluator& evaluator, const plan::Node& node) {
  plan::ColumnMaker& maker = evaluator.workspace().maker();
  std::vector<Rows> terms;
  terms.reserve(node.inputs.size());
  for (const NodePtr& input : node.inputs) {
    plan::Project renaming;
    for (size_t i = 0; i < node.columns.size(); ++i) {
      renaming.items.push_back({node.columns[i], plan::MakeColumn(input->columns[i])});
    }
    terms.push_back(Apply(renaming, evaluator.Change(input), maker));
  }
  return Sum(node.columns, terms, maker);
}

// What lies above a join never sees the pairs that its terms make up and cancel.
Rows JoinChange(Evaluator& evaluator, const NodePtr& node) {
  using enum plan::JoinKind;
  const auto& [kind, condition] = *node->As<plan::Join>();
  if (kind == kInner) return InnerJoinChange(evaluator, node);
  const Rows terms =
      kind == kSemi || kind == kAnti
          ? SemiJoinChange(evaluator, kind, {node->inputs[0], node->inputs[1], condition})
          : OuterJoinChange(evaluator, *node);
  return evaluator.workspace().Read(evaluator.workspace().Settle(terms, node->columns));
}

}  // namespace

Rows Evaluator::Change(const NodePtr& node) {
  if (node->As<plan::Scan>()) return workspace_.Read(workspace_.tables().Change(*node));
  if (node->As<plan::Values>()) return {plan::MakeEmpty(node->columns)};
  if (node->As<plan::SetOperation>()) return UnionChange(*this, *node);
  if (plan::LookupOf(*node) == plan::Lookup::kEncoding) return EncodedChange(*node);
  if (node->As<plan::Join>()) return JoinChange(*this, node);
  Ensure(node->As<plan::Filter>() || node->As<plan::Project>() || node->As<plan::Unnest>(),
         "only linear operators and joins lie between stages");
  if (std::ranges::any_of(plan::ExprsOf(*node), plan::ReadsClock)) return ClockChange(*this, *node);
  return Apply(node->op, Change(node->inputs.front()), workspace_.maker());
}

const Feed& Evaluator::NetChange(const NodePtr& node) {
  if (!net_changes_.contains(node.get())) {
    Feed net = workspace_.Settle(Change(node), node->columns);
    net_changes_.emplace(node.get(), std::move(net));
  }
  return net_changes_.at(node.get());
}

// A key that came and went again gets no id.
const Rows& Evaluator::EncodedChange(const plan::Node& join) {
  if (!encoded_changes_.contains(&join)) {
    const Feed left = ChangeFeed(join.inputs.front());
    Rows rows = Encoded(workspace_, join, left.retracts ? workspace_.Net(left) : left);
    encoded_changes_.emplace(&join, std::move(rows));
  }
  return encoded_changes_.at(&join);
}

Rows Evaluator::Present(const NodePtr& node) { return {plan::AtTime(node, now_)}; }

Feed Evaluator::ChangeFeed(const NodePtr& node) {
  // Any rule may ask for present rows, whose keys must have their ids by then.
  for (const plan::Node* join : plan::EncodingJoins(*node)) EncodedChange(*join);
  const NodePtr below = SharedBelowLinear(node);
  // That join makes up no rows, so it can be stored after the operators that narrow it. With a
  // cached dictionary it is a feed already.
  const bool joins_ids = plan::LookupOf(*below) == plan::Lookup::kEncoding &&
                         !table::IsLeaf(*EncodedChange(*below).node);
  if (ClockMatters(*node, before_, now_) || joins_ids) return NetChange(node);
  Feed feed = below->As<plan::Scan>() ? workspace_.tables().Change(*below) : NetChange(below);
  return Through(Present(node).node, std::move(feed));
}

Feed Evaluator::PresentFeed(const NodePtr& node) {
  const Rows present = Present(node);
  const NodePtr below = SharedBelowLinear(present.node);
  if (!below->As<plan::Scan>() || table::IsLeaf(*below))
    return workspace_.Store(present, node->columns);
  return Through(present.node, workspace_.tables().Current(*present.node, *below));
}

Feed Evaluator::BuildFeed(const NodePtr& node) {
  if (plan::EncodingJoins(*node).empty()) return PresentFeed(node);
  return PresentFeed(plan::ReplaceNodes(node, [&](const NodePtr& below) {
    if (plan::LookupOf(*below) != plan::Lookup::kEncoding) return below;
    return Encoded(workspace_, *below, PresentFeed(below->inputs.front())).node;
  }));
}

Feed Evaluator::RowsWithKeys(const NodePtr& node, std::span<const plan::ExprPtr> key,
                             const Feed& keys, const std::string& what) {
  if (key.empty()) {
    if (!workspace_.HasRows(keys))
      return workspace_.Store({plan::MakeEmpty(node->columns)}, node->columns);
    NoteWholeRead(*node, what + " had to read all rows, for want of a key");
    return PresentFeed(node);
  }
  // The keys may go by the ids of the node's own columns.
  plan::Project renaming;
  std::vector<Equality> equalities;
  Known known;
  for (size_t i = 0; i < key.size(); ++i) {
    renaming.items.push_back(workspace_.maker().Name(plan::MakeColumn(keys.columns[i])));
    known.columns.push_back(renaming.items.back().column);
    equalities.push_back({plan::MakeColumn(known.columns.back()), key[i], true});
  }
  known.rows = Apply(renaming, {workspace_.Read(keys).node}, workspace_.maker());
  const Rows near = Near(*this, node, known, equalities);
  if (near.empty()) return workspace_.Store(near, node->columns);
  Feed rows = workspace_.Store(Matching(near, known.rows, equalities), node->columns);
  if (IsMostOf(rows.Rows(), *node)) {
    NoteWholeRead(*node, "the keys that " + what + " had to recompute hold most of the rows");
  }
  return rows;
}

void Evaluator::ForgetChanges() {
  net_changes_.clear();
  encoded_changes_.clear();
}

bool Evaluator::IsMostOf(int64_t rows, const plan::Node& node) {
  constexpr int64_t kNoteworthyRows = 10'000;
  return rows > kNoteworthyRows && rows > SizeBelow(workspace_.tables(), node).rows * 2 / 3;
}

void Evaluator::NoteWholeRead(const plan::Node& node, const std::string& because) {
  plan::VisitNodes(node, [&](const plan::Node& below) {
    if (below.As<plan::Scan>() && workspace_.tables().IsSource(below)) whole_reads_.insert(because);
  });
}

}  // namespace freshet::view
