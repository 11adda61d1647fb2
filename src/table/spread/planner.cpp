// Works from the leaves up. An operator that takes rows one by one joins the flow of its input. Any
// other first has its rows brought together, by key if it has one, and as few of them as will do.

#include "table/spread/planner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/rewrite/partial_aggregates.h"
#include "plan/rewrite/rewrites.h"
#include "plan/rewrite/row_order.h"
#include "plan/walk.h"
#include "table/spread/joins.h"
#include "table/spread/prepare.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::NodePtr;

// Stands in a tree for rows that have been planned already.
struct FlowSource : plan::Source {
  Flow flow;
};

NodePtr FlowScan(Flow flow) {
  const auto source = std::make_shared<FlowSource>();
  source->flow = std::move(flow);
  plan::Scan scan{source, std::vector<int>(source->flow.columns().size())};
  std::ranges::iota(scan.source_columns, 0);
  return plan::MakeNode(std::move(scan), {}, source->flow.columns());
}

Flow Applied(Flow flow, const plan::Operator& op) {
  return MapFlow(std::move(flow), [&](const NodePtr& tree) { return plan::MakeNode(op, {tree}); });
}

Flow AtMost(Flow flow, int64_t rows) {
  RowsSize& size = flow.strands.front().size;
  if (size.rows > rows) size = {rows, size.bytes / size.rows * rows};
  return flow;
}

bool IsGroupedBy(const Flow& flow, const std::vector<ExprPtr>& key) {
  std::set<plan::ColumnId> columns;
  for (const ExprPtr& term : key) columns.merge(ColumnsOfKey({term}));
  return !flow.key.empty() && std::ranges::includes(columns, flow.key);
}

std::vector<ExprPtr> KeyOf(const plan::Aggregate& aggregate) {
  std::vector<ExprPtr> key;
  key.reserve(aggregate.keys.size());
  for (const plan::NamedExpr& item : aggregate.keys) key.push_back(item.expr);
  return key;
}

bool FollowsInputOrder(const plan::WindowCall& window) {
  return window.order.empty() &&
         (window.frame || window.call.function->kind == plan::FunctionKind::kWindow);
}

class FlowPlanner {
 public:
  explicit FlowPlanner(Rounds& rounds) : rounds_(rounds) {}

  Flow PlanTree(const NodePtr& tree, bool keeps_order) {
    const auto settle = [&](const NodePtr& node) {
      return FlowScan(rounds_.Settle(PlanTree(node, /*keeps_order=*/true)));
    };
    const PreparedTree prepared = Prepare(tree, keeps_order, settle, rounds_.maker());
    if (prepared.obstacle.empty()) return Renamed(Plan(prepared.root), tree->columns);

    NoteOneUnit(prepared.obstacle);
    RowsSize size;
    NodePtr whole = plan::ReplaceNodes(prepared.root, [&](const NodePtr& node) {
      if (!node->As<plan::Scan>()) return node;
      const Flow rows = rounds_.Gather(Plan(node), /*keeps_order=*/true);
      size += rows.Size();
      return rows.strands.front().tree;
    });
    return SingleFlow(std::move(whole), size);
  }

 private:
  Flow Plan(const NodePtr& node) {
    if (node->As<plan::Scan>()) return PlanScan(node);
    if (const auto* values = node->As<plan::Values>()) {
      return SingleFlow(node, {std::ssize(values->rows)});
    }
    if (node->As<plan::SetOperation>()) return PlanUnion(*node);
    Flow input = Plan(node->inputs.front());
    if (const auto* join = node->As<plan::Join>()) {
      return JoinFlows(rounds_, *join, std::move(input), Plan(node->inputs.back()));
    }
    if (node->As<plan::Aggregate>()) return PlanAggregate(*node, std::move(input));
    if (const auto* window = node->As<plan::Window>()) return PlanWindow(*window, std::move(input));
    if (const auto* top = node->As<plan::TopK>()) return PlanTop(*top, std::move(input));
    if (const auto* sort = node->As<plan::Sort>()) return PlanSort(*sort, std::move(input));
    return Applied(std::move(input), node->op);
  }

  Flow PlanScan(const NodePtr& node) {
    const plan::Scan& scan = *node->As<plan::Scan>();
    const auto* planned = dynamic_cast<const FlowSource*>(scan.source.get());
    if (!planned) return FlowOfScan(node, rounds_.executor());
    std::vector<plan::Column> wanted;
    wanted.reserve(scan.source_columns.size());
    for (const int index : scan.source_columns) wanted.push_back(planned->flow.columns()[index]);
    return Renamed(
        MapFlow(planned->flow, [&](const NodePtr& tree) { return plan::Keep(tree, wanted); }),
        node->columns);
  }

  // Small neighbours share a unit.
  Flow PlanUnion(const plan::Node& node) {
    Flow all, small;
    const auto flush = [&] {
      if (small.strands.size() > 1) small = rounds_.Gather(small);
      all.strands.append_range(std::exchange(small.strands, {}));
    };
    for (const NodePtr& input : node.inputs) {
      for (Strand& strand : Renamed(Plan(input), node.columns).strands) {
        const bool is_single = strand.parts->size() == 1;
        if (!is_single || small.Size().rows + strand.size.rows > rounds_.executor().rows_per_unit())
          flush();
        (is_single ? small : all).strands.push_back(std::move(strand));
      }
    }
    flush();
    return all;
  }

  // A flow in which rows that agree in the key are in one part. `what` names the operator, for when
  // nothing of the key is of use. Without one, the rows are expected to be few.
  Flow Grouped(Flow flow, std::vector<ExprPtr> key, std::string_view what = {}) {
    if (IsGroupedBy(flow, key)) return flow;
    if (flow.IsSingle()) return rounds_.Gather(flow);
    std::erase_if(key, [](const ExprPtr& term) {
      return plan::IsVolatile(term) || plan::ColumnsUsed(term).empty();
    });
    if (!key.empty()) return rounds_.ByKey(flow, key);
    if (!what.empty()) NoteOneUnit(what);
    return rounds_.Gather(flow);
  }

  Flow PlanAggregate(const plan::Node& node, Flow input) {
    plan::Aggregate aggregate = *node.As<plan::Aggregate>();
    std::string what;
    if (!input.IsSingle() && !IsGroupedBy(input, KeyOf(aggregate))) {
      if (auto halves = plan::SplitIntoPartial(aggregate, rounds_.maker())) {
        input = Applied(std::move(input), halves->partial);
        aggregate = std::move(halves->merge);
      } else if (const NodePtr split = WithoutDistinctCalls(node, input)) {
        return Plan(split);
      } else {
        const auto call = std::ranges::find_if_not(aggregate.calls, plan::CanBeMerged);
        what = Format("{}() over all rows", plan::FunctionName(call->function));
      }
    }
    Flow groups = Applied(Grouped(std::move(input), KeyOf(aggregate), what), aggregate);
    return aggregate.keys.empty() ? AtMost(std::move(groups), 1) : groups;
  }

  // The aggregate as several that can each be merged, or null if there is no such form.
  NodePtr WithoutDistinctCalls(const plan::Node& node, const Flow& input) {
    if (std::ranges::any_of(plan::ExprsOf(node), plan::IsVolatile)) return nullptr;
    const NodePtr rows = FlowScan(input);
    NodePtr split = plan::SplitDistinctCalls(plan::WithInputs(node, {rows}), rounds_.maker());
    if (!std::ranges::all_of(split->As<plan::Aggregate>()->calls, plan::CanBeMerged))
      return nullptr;
    const bool is_read_again = split->inputs.front()->As<plan::SetOperation>();
    if (!is_read_again || input.IsRepeatable()) return split;
    const NodePtr settled = FlowScan(rounds_.Settle(input));
    return plan::ReplaceNodes(split,
                              [&](const NodePtr& part) { return part == rows ? settled : part; });
  }

  Flow PlanWindow(const plan::Window& window, Flow input) {
    const std::vector<ExprPtr>& key = window.calls.front().partition;
    if (!input.IsSingle() && plan::OnlyGivesPlaces(window)) {
      return rounds_.Numbered(input, window.calls.front().call.column);
    }
    if (key.empty() && !input.IsSingle() && std::ranges::any_of(window.calls, FollowsInputOrder)) {
      NoteOneUnit("a window over rows in the order of their input");
      input = rounds_.Gather(input, /*keeps_order=*/true);
    }
    return Applied(Grouped(std::move(input), key, "a window without PARTITION BY"), window);
  }

  // The winners of all rows are among those of each part.
  Flow PlanTop(const plan::TopK& top, Flow input) {
    if (!input.IsSingle() && !IsGroupedBy(input, top.partition)) {
      input = Applied(std::move(input), top);
    }
    return Applied(Grouped(std::move(input), top.partition), top);
  }

  Flow PlanSort(plan::Sort sort, Flow input) {
    const std::vector<plan::Column> columns = input.columns();
    const bool is_bounded = sort.limit && *sort.limit < INT64_MAX - sort.offset;
    if (is_bounded && !input.IsSingle()) {
      std::vector<plan::NamedExpr> drawn;  // So that both sorts see the same values.
      for (plan::SortKey& key : sort.keys) {
        if (!plan::IsVolatile(key.expr)) continue;
        key.expr = plan::MakeColumn(drawn.emplace_back(rounds_.maker().Name(key.expr)).column);
      }
      input = MapFlow(std::move(input), [&](const NodePtr& tree) {
        return plan::MakeNode(plan::Sort{sort.keys, *sort.limit + sort.offset},
                              {plan::Extend(tree, drawn)});
      });
    }
    input = Grouped(std::move(input), {}, is_bounded ? "" : "an ORDER BY of all rows");
    return AtMost(MapFlow(Applied(std::move(input), sort),
                          [&](const NodePtr& tree) { return plan::Keep(tree, columns); }),
                  sort.limit.value_or(INT64_MAX));
  }

  Rounds& rounds_;
};

}  // namespace

Flow PlanFlow(Rounds& rounds, const NodePtr& tree, bool keeps_order) {
  return FlowPlanner(rounds).PlanTree(tree, keeps_order);
}

}  // namespace freshet::table
