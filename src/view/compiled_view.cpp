#include "view/compiled_view.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/pruning.h"
#include "view/key_trace.h"

namespace freshet::view {
namespace {

// A wider integer or decimal still fits for as long as its values do; writing checks that.
void CheckColumns(const plan::Node& root, const iceberg::Schema& schema) {
  Ensure(root.columns.size() == schema.fields.size(), "a view's query keeps its column count");
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const Type stored = *iceberg::SqlType(schema.fields[i]);
    const Type given = *iceberg::SqlType(iceberg::StoredType(root.columns[i].type));
    if ((stored.IsInteger() && given.IsInteger()) ||
        (stored.kind == given.kind && stored.scale == given.scale)) {
      continue;
    }
    Fail(ErrorKind::kUnsupported,
         "A source has changed so that the column '{}' is now {}, but the view stores {}. Changing "
         "a "
         "view's types is not supported: drop it and create it again.",
         schema.fields[i].name, TypeName(given), TypeName(stored));
  }
}

std::optional<ScanKeys> TracePartitionKey(const plan::Node& root,
                                          const iceberg::TableMetadata& table) {
  std::vector<plan::ExprPtr> key;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    const std::vector<iceberg::Field>& fields = table.CurrentSchema().fields;
    key.push_back(
        plan::MakeColumn(root.columns.at(table.FindField(field.source_id) - fields.data())));
  }
  return key.empty() ? std::nullopt : TraceKey(root, std::move(key));
}

std::string ConditionOn(const plan::Node& root, const plan::Node& scan) {
  const auto is_own = [&](plan::ColumnId id) {
    return std::ranges::contains(scan.columns, id, &plan::Column::id);
  };
  std::vector<std::string> terms = {"true"};
  plan::VisitNodes(root, [&](const plan::Node& node) {
    if (!node.As<plan::Filter>() || node.inputs.front().get() != &scan) return;
    for (const plan::ExprPtr& term : plan::Conjuncts(node.As<plan::Filter>()->condition)) {
      if (!plan::HasSubquery(term) && !plan::IsVolatile(term) &&
          std::ranges::all_of(plan::ColumnsUsed(term), is_own)) {
        terms.push_back(plan::PrintExpr(term));
      }
    }
  });
  return Join(terms, " AND ");
}

}  // namespace

CompiledView::CompiledView(View described, std::shared_ptr<const iceberg::TableMetadata> metadata,
                           BoundView query)
    : view(std::move(described)),
      options(ReadOptions(view.definition.properties)),
      table(std::move(metadata)),
      bound(std::move(query)) {
  const plan::NodePtr& root = bound.query.root;
  CheckColumns(*root, table->CurrentSchema());

  const std::optional<ScanKeys> keys = TracePartitionKey(*root, *table);
  single_position = !keys;
  plan::VisitNodes(*root, [&](const plan::Node& node) {
    if (!node.As<plan::Scan>()) return;
    ViewScan& scan = scans.emplace_back(
        plan::NodePtr(root, &node),
        &dynamic_cast<const scan::IcebergSource&>(*node.As<plan::Scan>()->source),
        scan::PruningFilter(*root, node), ConditionOn(*root, node));
    if (single_position) {
      scan.key.emplace();
    } else if (keys->contains(&node)) {
      scan.key = keys->at(&node);
    }
  });

  auto plan =
      DeltaPlan::Make(bound.query, table->CurrentSchema(), view.definition.fingerprint_seed);
  if (plan) {
    delta = std::move(*plan);
  } else {
    no_delta_because = std::move(plan.error());
  }
}

void CompiledView::CheckMode() const {
  if (delta || options.mode != RefreshMode::kIncremental) return;
  Fail(ErrorKind::kUnsupported,
       "refresh_mode INCREMENTAL is not supported for this query, which has {}. With AUTO or PCT "
       "the "
       "view is kept by recomputing what changed.",
       no_delta_because);
}

bool CompiledView::AppliesDeltas() const {
  return delta && (options.mode == RefreshMode::kAuto || options.mode == RefreshMode::kIncremental);
}

std::vector<work::Term> CompiledView::PartitionTerms(const ViewScan& scan) const {
  std::vector<work::Term> terms;
  for (const plan::ExprPtr& part : *scan.key) {
    const iceberg::PartitionField& field = table->DefaultSpec().fields[terms.size()];
    const iceberg::Field& column = *table->FindField(field.source_id);
    const std::string stored =
        Format("CAST({} AS {})", plan::PrintExpr(part), plan::PrintType(*iceberg::SqlType(column)));
    terms.push_back(table::PartitionTerm(field.transform, column.type, stored));
  }
  return terms;
}

std::string CompiledView::Signature() const {
  const auto describe = [](const iceberg::Field& field) {
    return Format("{}:{}", field.id, iceberg::FieldTypeName(field.type));
  };
  std::string signature = single_position ? "whole" : "partitions";
  if (delta) signature += "; state " + Join(delta->hidden(), " ", describe);
  for (const ViewScan& scan : scans) {
    signature +=
        "; reads " + Join(scan.node->As<plan::Scan>()->source_columns, " ",
                          [&](int column) { return describe(scan.source->fields[column]); });
  }
  return signature;
}

}  // namespace freshet::view
