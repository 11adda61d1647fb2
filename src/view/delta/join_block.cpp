#include "view/delta/join_block.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "plan/walk.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using plan::NodePtr;

// With fewer rows than this, no order of joins can go far wrong.
constexpr int64_t kWorthEstimatingRows = 10'000;

void Flatten(const NodePtr& node, JoinBlock& block) {
  const auto* join = node->As<plan::Join>();
  if (!join || join->kind != plan::JoinKind::kInner) {
    block.inputs.push_back(node);
    return;
  }
  for (const NodePtr& input : node->inputs) Flatten(input, block);
  block.conjuncts.append_range(plan::Conjuncts(join->condition));
}

// At most how many values the term has, or nothing if it is not simply a column of a table.
std::optional<int64_t> CountValues(Tables& tables, const plan::Node& node, const ExprPtr& term) {
  if (term->kind != plan::ExprKind::kColumn) return std::nullopt;
  if (node.As<plan::Scan>()) return tables.CountValues(node, term->column);
  if (const auto* project = node.As<plan::Project>()) {
    const auto item = std::ranges::find(project->items, term->column,
                                        [](const plan::NamedExpr& i) { return i.column.id; });
    return CountValues(tables, *node.inputs.front(), item->expr);
  }
  for (const NodePtr& input : node.inputs) {
    if (plan::IdsOf(input->columns).contains(term->column))
      return CountValues(tables, *input, term);
  }
  return std::nullopt;
}

}  // namespace

JoinBlock::JoinBlock(const NodePtr& join) {
  Flatten(join, *this);
  std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
    const bool is_local = std::ranges::any_of(inputs, [&](const NodePtr& input) {
      return plan::UsesOnly(conjunct, plan::IdsOf(input->columns));
    });
    if (is_local) afterwards.push_back(conjunct);
    return is_local;
  });
}

std::vector<ExprPtr> JoinBlock::Between(std::span<const plan::Column> columns,
                                        const plan::Node& input) const {
  const std::set<plan::ColumnId> before = plan::IdsOf(columns);
  std::set<plan::ColumnId> after = plan::IdsOf(input.columns);
  after.insert(before.begin(), before.end());
  std::vector<ExprPtr> found = conjuncts;
  std::erase_if(found, [&](const ExprPtr& conjunct) {
    return plan::UsesOnly(conjunct, before) || !plan::UsesOnly(conjunct, after);
  });
  return found;
}

int64_t JoinBlock::RowsPerKey(Tables& tables, const plan::Node& input,
                              std::span<const Equality> keys) const {
  int64_t rows = SizeBelow(tables, input).rows;
  if (rows < kWorthEstimatingRows) return 1;
  for (const Equality& key : keys) {
    if (key.sought->kind != plan::ExprKind::kColumn) return 1;
    const auto [count, is_new] = value_counts_.try_emplace(key.sought->column);
    if (is_new) count->second = CountValues(tables, input, key.sought);
    rows /= std::max<int64_t>(1, count->second.value_or(rows));
  }
  return std::max<int64_t>(rows, 1);
}

NodePtr JoinBlock::Nearest(Tables& tables, std::span<const plan::Column> columns,
                           std::span<const NodePtr> candidates) const {
  if (candidates.size() == 1) return candidates.front();
  const auto distance = [&](const NodePtr& input) {
    const std::vector<ExprPtr> between = Between(columns, *input);
    const std::vector<Equality> keys = EqualitiesOf(between, columns, input->columns);
    // Estimates within a factor of eight or so count as equal.
    const int fan_out =
        keys.empty() ? 0
                     : std::bit_width(static_cast<uint64_t>(RowsPerKey(tables, *input, keys))) / 4;
    return std::tuple(keys.empty(), between.empty(), fan_out, SizeBelow(tables, *input).rows);
  };
  return *std::ranges::min_element(candidates, {}, distance);
}

Known JoinBlock::JoinAll(Evaluator& evaluator, Known known, std::vector<NodePtr> others,
                         Read read) const {
  while (!others.empty()) {
    const NodePtr next = Nearest(evaluator.workspace().tables(), known.columns, others);
    std::erase(others, next);
    const std::vector<ExprPtr> between = Between(known.columns, *next);
    const Rows rows =
        read(evaluator, next, known, EqualitiesOf(between, known.columns, next->columns));
    known.rows = Joined(plan::JoinKind::kInner, known.rows, rows, plan::AllOf(between));
    known.columns.append_range(next->columns);
  }
  return known;
}

}  // namespace freshet::view
