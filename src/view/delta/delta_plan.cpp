#include "view/delta/delta_plan.h"

#include <algorithm>

#include "base/error.h"
#include "plan/clock.h"
#include "plan/walk.h"
#include "view/delta/aggregate.h"
#include "view/delta/copies.h"
#include "view/delta/normal_form.h"
#include "view/delta/top_k.h"
#include "view/delta/window.h"
#include "view/key_trace.h"

namespace freshet::view {
namespace {

using plan::NodePtr;

bool KeepsState(const plan::Node& node) {
  return node.As<plan::Aggregate>() || node.As<plan::TopK>() || node.As<plan::Window>();
}

// The operator that can keep its state in the view's own rows, or null. A row that a filter hides
// has nowhere to keep any, which only a window can do without.
const plan::Node* OperatorOfView(const plan::Node& root) {
  bool is_filtered = false;
  for (const plan::Node* node = &root;; node = node->inputs.front().get()) {
    if (KeepsState(*node)) return !is_filtered || node->As<plan::Window>() ? node : nullptr;
    is_filtered |= node->As<plan::Filter>() != nullptr;
    if ((!node->As<plan::Filter>() && !node->As<plan::Project>()) ||
        std::ranges::any_of(plan::ExprsOf(*node), plan::ReadsClock)) {
      return nullptr;
    }
  }
}

std::shared_ptr<const Stage> MakeStage(const plan::Node* op, Stage::Shape shape) {
  if (!op) return MakeCopiesStage(std::move(shape));
  if (op->As<plan::Aggregate>()) return MakeAggregateStage(std::move(shape));
  return op->As<plan::TopK>() ? MakeTopKStage(std::move(shape)) : MakeWindowStage(std::move(shape));
}

iceberg::Schema SideSchema(std::span<const plan::Column> columns) {
  iceberg::Schema schema;
  for (const plan::Column& column : columns) {
    const int id = static_cast<int>(schema.fields.size()) + 1;
    schema.fields.push_back({id, Format("c{}", id), iceberg::StoredType(column.type)});
  }
  iceberg::NumberNestedFields(schema.fields, schema.fields.back().id);
  return schema;
}

NodePtr ScanOfStage(size_t stage, const std::vector<plan::Column>& columns) {
  auto source = std::make_shared<StageSource>();
  source->stage = stage;
  source->name = Format("side table {}", stage + 1);
  plan::Scan scan;
  for (const plan::Column& column : columns) {
    const int index = static_cast<int>(source->columns.size());
    const bool has_bounds = !column.type.IsNested() && column.type != kNullType;
    source->columns.push_back({column.name, column.type, has_bounds ? index + 1 : -1});
    scan.source_columns.push_back(index);
  }
  scan.source = std::move(source);
  return plan::MakeNode(std::move(scan), {}, columns);
}

class Cutter {
 public:
  Cutter(DeltaPlan& plan, const iceberg::TableMetadata& view, int64_t seed,
         plan::ColumnMaker& maker)
      : plan_(plan), view_(view), seed_(seed), maker_(maker), own_(OperatorOfView(*plan.root)) {}

  void Run(int first_hidden_id) {
    keys_ = TracePartitionKey(*plan_.root, view_);
    plan::VisitNodes(*plan_.root, [&](const plan::Node& node) {
      if (keys_ && KeepsState(node) && !keys_->contains(&node)) keys_.reset();
    });
    plan_.is_partitioned = keys_.has_value();
    NodePtr top = Cut(plan_.root);
    plan_.stages.push_back(
        MakeStage(own_, {std::move(top), view_.CurrentSchema(), seed_, first_hidden_id}));
  }

 private:
  NodePtr Cut(const NodePtr& node) {
    if (node->inputs.empty()) return node;
    std::vector<NodePtr> inputs;
    inputs.reserve(node->inputs.size());
    for (const NodePtr& input : node->inputs) inputs.push_back(Cut(input));
    NodePtr cut = plan::WithInputs(*node, std::move(inputs));
    if (!KeepsState(*node) || node.get() == own_) return cut;

    std::vector<plan::NamedExpr> more;
    if (node->columns.empty()) more.push_back(maker_.Name(plan::MakeInteger(0)));
    for (size_t i = 0; keys_ && i < keys_->at(node.get()).size(); ++i) {
      more.push_back(maker_.Name(keys_->at(node.get())[i]));
    }
    const NodePtr top = plan::Extend(cut, more);
    plan_.stages.push_back(MakeStage(node.get(), {top, SideSchema(top->columns), seed_}));
    return ScanOfStage(plan_.stages.size() - 1, node->columns);
  }

  DeltaPlan& plan_;
  const iceberg::TableMetadata& view_;
  const int64_t seed_;
  plan::ColumnMaker& maker_;
  const plan::Node* const own_;
  std::optional<ScanKeys> keys_;
};

}  // namespace

std::expected<std::shared_ptr<const DeltaPlan>, std::string> DeltaPlan::Make(
    const NodePtr& query, const iceberg::TableMetadata& view, int64_t fingerprint_seed,
    int first_hidden_id) {
  try {
    plan::ColumnMaker maker(plan::FirstUnusedId(*query));
    auto plan = std::make_shared<DeltaPlan>(ToNormalForm(query, maker));
    Cutter(*plan, view, fingerprint_seed, maker).Run(first_hidden_id);
    plan->first_unused_id = maker.Make(kBigInt).id;
    return plan;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return std::unexpected(error.what());
  }
}

}  // namespace freshet::view
