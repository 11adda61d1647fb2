#include "scan/sources.h"

#include "base/format.h"

namespace freshet::scan {

IcebergSource::IcebergSource(const catalog::TablePtr& version, std::string zone)
    : IcebergSource(version, std::move(zone), version->metadata->CurrentSchema().fields) {}

IcebergSource::IcebergSource(catalog::TablePtr version, std::string zone,
                             std::vector<iceberg::Field> shown)
    : table(std::move(version)), time_zone(std::move(zone)), fields(std::move(shown)) {
  snapshot = table->metadata->CurrentSnapshot();
  catalog = table->catalog;
  database = table->database;
  name = table->name;
  for (const iceberg::Field& field : fields) {
    plan::SourceColumn& column = columns.emplace_back(field.name);
    const std::optional<Type> type = iceberg::SqlType(field);
    if (!type) {
      column.unreadable_because =
          Format("the Iceberg type {} is not supported", iceberg::FieldTypeName(field.type));
      continue;
    }
    column.type = *type;
    column.pruning_field_id = field.id;
  }
}

ChangesSource::ChangesSource(const catalog::TablePtr& version, std::string zone)
    : IcebergSource(version, std::move(zone)) {
  columns.push_back({"_change_type", kVarchar});
}

std::string IcebergSource::FullName() const { return Format("{}.{}.{}", catalog, database, name); }

}  // namespace freshet::scan
