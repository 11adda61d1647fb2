#include "view/delta/stage.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "catalog/lake_view.h"
#include "plan/printer.h"
#include "view/delta/linear.h"

namespace freshet::view {

Stage::Stage(Shape shape)
    : top_(std::move(shape.top)),
      schema_(std::move(shape.schema)),
      fingerprint_seed_(shape.fingerprint_seed),
      first_hidden_id_(
          std::max(shape.first_hidden_id, iceberg::HighestFieldId(schema_.fields) + 1)) {
  AddHidden("hi", kBigInt);
  AddHidden("lo", kBigInt);
}

iceberg::Field Stage::AddHidden(const std::string& name, Type type, bool required) {
  const int id = hidden_.empty() ? first_hidden_id_ : iceberg::HighestFieldId(hidden_) + 1;
  std::vector<iceberg::Field> alone = {
      {id, std::string(catalog::kStatePrefix) + name, iceberg::StoredType(type), required}};
  iceberg::NumberNestedFields(alone, id);
  return hidden_.emplace_back(alone.front());
}

table::MergeSpec Stage::NewSpec(table::MergeShape shape) const {
  return {.shape = shape, .fingerprint_hi = hi(), .fingerprint_lo = lo()};
}

std::string Stage::WithFingerprint(const std::vector<std::string>& terms,
                                   const std::string& rows) const {
  return Format(
      "SELECT *, fingerprint.hi AS hi, fingerprint.lo AS lo FROM "
      "(SELECT *, freshet_fingerprint('{}'::BIGINT, {}) AS fingerprint FROM ({}))",
      fingerprint_seed_, terms.empty() ? "true" : Join(terms, ", "), rows);
}

const iceberg::Field* Stage::ShownAs(plan::ColumnId column) const {
  for (size_t i = 0; i < schema_.fields.size(); ++i) {
    if (OriginBelowLinear(*top_, top_->columns[i].id) == column) return &schema_.fields[i];
  }
  return nullptr;
}

std::string Stage::StoredColumns() const {
  std::string columns;
  for (size_t i = 0; i < schema_.fields.size(); ++i) {
    columns += Format("{} AS {}, ", plan::ColumnName(top_->columns[i].id),
                      scan::FieldName(schema_.fields[i].id));
  }
  return Format("{}hi AS {}, lo AS {}", columns, scan::FieldName(hi().id),
                scan::FieldName(lo().id));
}

}  // namespace freshet::view
