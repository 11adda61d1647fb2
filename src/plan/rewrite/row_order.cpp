#include "plan/rewrite/row_order.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/rewrite/builder.h"

namespace freshet::plan {
namespace {

constexpr int64_t kPlacesPerBranch = int64_t{1} << 40;

// It is row_number in all but its address.
const Function* PlaceFunction() {
  static const Function kPlace = ResolveFunction("row_number", {});
  return &kPlace;
}

bool IsUnionAll(const Node& node) {
  const auto* set = node.As<SetOperation>();
  return set && set->kind == SetKind::kUnion && set->all;
}

bool IsRowByRow(const Node& node) { return node.As<Project>() || node.As<Filter>(); }

bool LosesOrder(const NodePtr& node) {
  return JoinsTable(*node) || ((IsRowByRow(*node) || IsUnionAll(*node)) &&
                               std::ranges::any_of(node->inputs, LosesOrder));
}

class Placer {
 public:
  Placer(bool (*has_order)(const Source&), ColumnId& next_column_id)
      : has_order_(has_order), next_column_id_(next_column_id) {}

  bool has_found_order() const { return has_numbered_ || branches_ > 1; }

  // The node's columns, then the place.
  NodePtr Place(const NodePtr& node) {
    if (!LosesOrder(node)) return Number(node);
    std::vector<NodePtr> inputs = node->inputs;
    if (IsUnionAll(*node)) {
      for (NodePtr& input : inputs) input = Place(input);
      std::vector<Column> columns = node->columns;
      columns.push_back(NewColumn());
      return MakeUnionAll(std::move(inputs), std::move(columns));
    }
    inputs.front() = Place(inputs.front());
    const ExprPtr place = MakeColumn(inputs.front()->columns.back());
    if (const auto* project = node->As<Project>()) {
      return With(inputs.front(), project->items, place);
    }
    return With(MakeNode(node->op, std::move(inputs)), PassOn(node->columns), place);
  }

 private:
  Column NewColumn() { return {next_column_id_++, "place", kBigInt}; }

  NodePtr With(const NodePtr& input, std::vector<NamedExpr> items, const ExprPtr& place) {
    items.push_back({NewColumn(), place});
    return MakeProject(input, std::move(items));
  }

  bool HasOrder(const Node& node) const {
    if (IsRowByRow(node)) return HasOrder(*node.inputs.front());
    if (const auto* scan = node.As<Scan>()) return has_order_(*scan->source);
    return !node.As<Join>() && !node.As<Aggregate>();
  }

  // Rows without an order are not counted, since no filter can pass a window to prune their files.
  NodePtr Number(const NodePtr& node) {
    const ExprPtr first = MakeInteger(branches_++ * kPlacesPerBranch);
    if (!HasOrder(*node)) return With(node, PassOn(node->columns), first);
    has_numbered_ = true;
    const AggregateCall number = MakeAggregate("row_number", {}, next_column_id_++);
    return With(MakeNode(Window{{WindowCall{number}}}, {node}), PassOn(node->columns),
                MakeCast(MakeCall("+", {first, MakeColumn(number.column)}), kBigInt));
  }

  bool (*const has_order_)(const Source&);
  ColumnId& next_column_id_;
  int64_t branches_ = 0;
  bool has_numbered_ = false;
};

}  // namespace

Window WindowOfPlaces(ColumnId id) {
  return {{{.call = {{id, "place", kBigInt}, PlaceFunction()}}}};
}

bool OnlyGivesPlaces(const Window& window) {
  return window.calls.size() == 1 && window.calls.front().call.function == PlaceFunction();
}

bool JoinsTable(const Node& node) {
  const auto* join = node.As<Join>();
  return join && join->kind == JoinKind::kLeft && node.inputs[1]->As<Scan>();
}

NodePtr WithPlaces(const NodePtr& rows, bool (*has_order)(const Source&),
                   ColumnId& next_column_id) {
  if (!LosesOrder(rows)) return nullptr;
  Placer placer(has_order, next_column_id);
  NodePtr placed = placer.Place(rows);
  return placer.has_found_order() ? placed : nullptr;
}

}  // namespace freshet::plan
