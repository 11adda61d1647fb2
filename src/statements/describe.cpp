#include "statements/describe.h"

#include <algorithm>

#include "base/strings.h"
#include "catalog/catalogs.h"
#include "statements/metadata_tables.h"
#include "statements/resolver.h"
#include "statements/system_tables.h"
#include "view/views.h"

namespace freshet::statements {
namespace {

std::vector<ColumnSummary> Summaries(const std::vector<ResultColumn>& columns) {
  std::vector<ColumnSummary> summaries;
  summaries.reserve(columns.size());
  for (const ResultColumn& column : columns) {
    summaries.push_back({column.name, column.type, ToLower(TypeName(column.type))});
  }
  return summaries;
}

}  // namespace

bool IsInformationSchema(std::string_view database) {
  return EqualsIgnoreCase(database, kInformationSchema);
}

std::vector<std::string> DatabaseNames(catalog::Catalog& catalog) {
  std::vector<std::string> names = catalog.ListDatabases();
  std::erase_if(names, IsInformationSchema);
  names.insert(std::ranges::lower_bound(names, std::string(kInformationSchema)),
               kInformationSchema);
  return names;
}

std::vector<TableSummary> DescribeTables(const Context& context, const DatabaseName& database) {
  const std::shared_ptr<catalog::Catalog> owner = context.service.catalogs().Get(database.catalog);
  const bool is_system = IsInformationSchema(database.database);
  std::vector<TableSummary> tables;
  for (const std::string& name :
       is_system ? SystemTableNames() : owner->ListTables(database.database)) {
    tables.push_back({name, is_system ? "SYSTEM VIEW" : "BASE TABLE"});
  }
  if (database.catalog != catalog::kDefaultCatalog) return tables;
  for (const view::View& view : context.service.views().List()) {
    if (view.database != database.database) continue;
    const auto found = std::ranges::find(tables, view.name, &TableSummary::name);
    if (found != tables.end()) *found = {view.name, "VIEW", view.definition.comment};
  }
  return tables;
}

std::vector<ColumnSummary> DescribeColumns(const Context& context, const FullName& table) {
  if (IsInformationSchema(table.database)) {
    context.service.catalogs().Get(table.catalog);
    return Summaries(SystemTableColumns(table));
  }
  const auto [loaded, metadata] = SessionResolver(context).FindTarget(table);
  if (metadata) return Summaries(metadata->ColumnsFor(*loaded->metadata));
  std::vector<ColumnSummary> columns;
  for (const iceberg::Field& field : loaded->metadata->CurrentSchema().fields) {
    const std::optional<Type> type = iceberg::SqlType(field);
    columns.push_back({field.name, type,
                       type ? ToLower(TypeName(*type)) : iceberg::FieldTypeName(field.type),
                       !field.required, field.doc});
  }
  return columns;
}

}  // namespace freshet::statements
