#include "view/lake/state_columns.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/sink.h"
#include "view/upkeep.h"

namespace freshet::view {
namespace {

using iceberg::Field;
using iceberg::TableMetadata;

bool Widens(const Field& from, const Field& to) {
  return from.id == to.id && from.name == to.name && iceberg::CanPromote(from.type, to.type) &&
         std::ranges::equal(from.type.children, to.type.children, Widens);
}

}  // namespace

std::vector<Field> StateColumns(std::span<const Field> hidden, int first_id) {
  std::vector<Field> columns(std::from_range, hidden);
  columns.push_back({.id = std::max(first_id, iceberg::HighestFieldId(columns) + 1),
                     .name = table::kRowHashName,
                     .type = {iceberg::FieldKind::kLong},
                     .required = true});
  return columns;
}

int FirstStateId(const TableMetadata& view) {
  const std::optional<std::vector<Field>> noted = NotedStateFields(view);
  return noted && !noted->empty() ? noted->front().id : view.last_column_id + 1;
}

bool HasStateColumns(const TableMetadata& view, std::span<const Field> columns) {
  const std::optional<std::vector<Field>> noted = NotedStateFields(view);
  return noted && std::ranges::equal(*noted, columns, Widens);
}

std::shared_ptr<const TableMetadata> WithoutLostState(std::shared_ptr<const TableMetadata> shown,
                                                      const TableMetadata& stored) {
  const auto is_intact = [&](const Field& noted) {
    const Field* field = stored.CurrentSchema().FindField(noted.id);
    return field && Widens(noted, *field) && Widens(*field, noted);
  };
  try {
    const std::optional<std::vector<Field>> noted = NotedStateFields(*shown);
    if (!noted || std::ranges::all_of(*noted, is_intact)) return shown;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  auto stateless = std::make_shared<TableMetadata>(*shown);
  stateless->properties.erase(kStateFieldsKey);
  return stateless;
}

TableMetadata WithStateColumns(TableMetadata next, const TableMetadata& stored) {
  iceberg::Schema schema = next.CurrentSchema();
  for (Field& field : NotedStateFields(next).value_or(std::vector<Field>())) {
    field.required = false;
    field.doc = "State of the materialized view, for Freshet alone";
    schema.fields.push_back(std::move(field));
  }
  next.schemas = stored.schemas;
  next.current_schema_id = stored.current_schema_id;
  if (schema.fields != stored.CurrentSchema().fields)
    next = iceberg::EvolveSchema(next, std::move(schema));
  std::ranges::find(next.snapshots, next.current_snapshot_id, &iceberg::Snapshot::id)->schema_id =
      next.current_schema_id;
  return next;
}

}  // namespace freshet::view
