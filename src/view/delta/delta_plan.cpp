#include "view/delta/delta_plan.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "view/delta/aggregate.h"
#include "view/delta/copies.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

// REQUIRES: the node is not a scan or a linear operator.
std::string NameOperator(const plan::Node& node) {
  if (std::ranges::any_of(plan::ExprsOf(node), plan::HasSubquery)) return "a subquery";
  if (node.As<plan::Join>()) return "JOIN";
  if (node.As<plan::Window>()) return "a window function (OVER, QUALIFY)";
  if (node.As<plan::Sort>()) return "LIMIT";
  if (node.As<plan::Aggregate>()) return "an aggregate of an aggregate";
  if (const auto* set = node.As<plan::SetOperation>()) {
    if (set->kind == plan::SetKind::kUnion) return "UNION";
    return set->kind == plan::SetKind::kIntersect ? "INTERSECT" : "EXCEPT";
  }
  return "VALUES, or a SELECT without a table";
}

}  // namespace

std::expected<std::shared_ptr<const DeltaPlan>, std::string> DeltaPlan::Make(
    const plan::BoundQuery& query, const iceberg::Schema& schema, int64_t fingerprint_seed) {
  if (!query.volatile_function.empty()) {
    return std::unexpected(query.volatile_function + "(), whose value changes by itself");
  }
  const plan::Node& top = BelowLinear(*query.root);
  if (top.As<plan::Scan>()) return MakeCopiesPlan(query, schema, fingerprint_seed);
  if (!top.As<plan::Aggregate>() || std::ranges::any_of(plan::ExprsOf(top), plan::HasSubquery)) {
    return std::unexpected(NameOperator(top));
  }
  const plan::Node& bottom = BelowLinear(*top.inputs.front());
  if (!bottom.As<plan::Scan>()) return std::unexpected(NameOperator(bottom));
  return MakeAggregatePlan(query, schema, fingerprint_seed);
}

DeltaPlan::DeltaPlan(plan::BoundQuery query, iceberg::Schema schema, int64_t fingerprint_seed)
    : query_(std::move(query)), schema_(std::move(schema)), fingerprint_seed_(fingerprint_seed) {
  AddHidden("hi", kBigInt);
  AddHidden("lo", kBigInt);
}

iceberg::Field DeltaPlan::AddHidden(const std::string& name, Type type) {
  const int id = iceberg::HighestFieldId(hidden_.empty() ? schema_.fields : hidden_) + 1;
  return hidden_.emplace_back(id, std::string(kHiddenPrefix) + name, iceberg::StoredType(type),
                              true);
}

table::MergeSpec DeltaPlan::NewSpec(table::MergeShape shape) const {
  return {.shape = shape, .fingerprint_hi = hidden_[0], .fingerprint_lo = hidden_[1]};
}

std::string DeltaPlan::WithFingerprint(const std::vector<std::string>& terms,
                                       const std::string& rows) const {
  // DuckDB copies every string of a dictionary-coded column before it calls one of our functions.
  // coalesce makes the column flat without that, which saves a fifth of the scan.
  const auto flatten = [](const std::string& term) { return Format("coalesce({0}, {0})", term); };
  return Format(
      "SELECT *, fingerprint.hi AS hi, fingerprint.lo AS lo FROM "
      "(SELECT *, freshet_fingerprint('{}'::BIGINT, {}) AS fingerprint FROM ({}))",
      fingerprint_seed_, Join(terms, ", ", flatten), rows);
}

std::string DeltaPlan::ChangeOf(const plan::Node& top, const std::string& scan_change) const {
  const std::vector<Rider> riders = {{"row_id", kBigInt}, {"weight", kBigInt}};
  return ApplyLinear(top, query_.next_column_id, scan_change, riders);
}

std::string DeltaPlan::StoredColumns() const {
  std::string columns;
  for (size_t i = 0; i < schema_.fields.size(); ++i) {
    columns += Format("{} AS {}, ", plan::ColumnName(query_.root->columns[i].id),
                      scan::FieldName(schema_.fields[i].id));
  }
  return Format("{}hi AS {}, lo AS {}", columns, scan::FieldName(hidden_[0].id),
                scan::FieldName(hidden_[1].id));
}

}  // namespace freshet::view
