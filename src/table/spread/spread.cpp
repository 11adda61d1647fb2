#include "table/spread/spread.h"

#include <utility>

#include "plan/walk.h"
#include "table/spread/planner.h"

namespace freshet::table {
namespace {

using plan::NodePtr;

// Work on more than this part of a unit's rows gets all threads.
constexpr int64_t kLargeShare = 16;

// The input whose rows the node takes one by one, if there is one.
std::optional<size_t> StreamedInput(const plan::Node& node) {
  const auto* join = node.As<plan::Join>();
  if (!join) {
    const bool streams =
        node.As<plan::Filter>() || node.As<plan::Project>() || node.As<plan::Unnest>();
    return streams ? std::optional<size_t>(0) : std::nullopt;
  }
  if (join->kind == plan::JoinKind::kFull || join->kind == plan::JoinKind::kRight) return {};
  const size_t side =
      join->kind == plan::JoinKind::kInner && RowsRead(*node.inputs[1]) > RowsRead(*node.inputs[0]);
  return IsRepeatableTree(*node.inputs[1 - side]) ? std::optional(side) : std::nullopt;
}

// Trees whose rows add up to those of this one, or none if there is no way to split it.
std::vector<NodePtr> SplitTree(const plan::Node& tree) {
  std::vector<NodePtr> parts;
  if (const FileSource* source = FileSourceOf(tree)) {
    if (source->grain != FileSource::Grain::kRows) return parts;
    for (const scan::Batch& batch : source->files.Split()) {
      FileSource half = *source;
      half.files = batch;
      parts.push_back(WithSource(tree, std::move(half)));
    }
  } else if (const auto* set = tree.As<plan::SetOperation>()) {
    if (set->kind != plan::SetKind::kUnion || !set->all) return parts;
    for (const NodePtr& input : tree.inputs.size() > 1 ? tree.inputs : SplitTree(*tree.inputs[0])) {
      parts.push_back(plan::WithInputs(tree, {input}));
    }
  } else if (const std::optional<size_t> side = StreamedInput(tree)) {
    for (const NodePtr& part : SplitTree(*tree.inputs[*side])) {
      std::vector<NodePtr> inputs = tree.inputs;
      inputs[*side] = part;
      parts.push_back(plan::WithInputs(tree, std::move(inputs)));
    }
  }
  return parts;
}

work::Piece PieceOfTree(const NodePtr& tree, const UnitOfRows& unit, int64_t large_rows) {
  const auto whole = [=] {
    scan::Reader reader;
    return unit(reader.Finish(PrintTree(reader, *tree)));
  };
  const auto split = [=] {
    std::vector<work::Piece> pieces;
    for (const NodePtr& part : SplitTree(*tree)) {
      pieces.push_back(PieceOfTree(part, unit, large_rows));
    }
    return pieces;
  };
  return {whole, split, RowsRead(*tree) > large_rows};
}

}  // namespace

std::vector<work::Piece> Spread(const NodePtr& tree, work::Executor& executor,
                                const UnitOfRows& unit) {
  if (!executor.is_spread()) {
    return {PieceOfTree(tree, unit, executor.rows_per_unit() / kLargeShare)};
  }
  const NodePtr pinned = plan::ReplaceNodes(tree, [&](const NodePtr& node) {
    if (!node->As<plan::Scan>() || FileSourceOf(*node)) return node;
    return WholeScan(node, 0, executor.stop());
  });
  Rounds rounds(executor, plan::FirstUnusedId(*pinned), {});
  return rounds.Pieces(PlanFlow(rounds, pinned, /*keeps_order=*/false),
                       [unit](engine::Query rows, const Slice&) { return unit(std::move(rows)); });
}

}  // namespace freshet::table
