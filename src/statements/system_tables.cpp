#include "statements/system_tables.h"

#include "base/error.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "statements/describe.h"
#include "statements/task_tables.h"

namespace freshet::statements {
namespace {

const Value kNull;

// Skips what `read` finds to have been dropped since it was listed.
template <typename Read>
auto UnlessDropped(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error& error) {
    if (!catalog::IsUnknownName(error)) throw;
    return {};
  }
}

template <typename Visit>
void ForEachTable(const Context& context, const std::string& catalog, const Visit& visit) {
  for (const std::string& database : DatabaseNames(*context.service.catalogs().Get(catalog))) {
    const auto describe = [&] { return DescribeTables(context, {catalog, database}); };
    for (const TableSummary& table : UnlessDropped(describe)) visit(database, table);
  }
}

std::vector<ResultColumn> SchemataColumns() {
  return TextColumns({"CATALOG_NAME", "SCHEMA_NAME", "DEFAULT_CHARACTER_SET_NAME",
                      "DEFAULT_COLLATION_NAME", "SQL_PATH"});
}

std::vector<Row> SchemataRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  for (const std::string& database : DatabaseNames(*context.service.catalogs().Get(catalog))) {
    rows.push_back({catalog, database, "utf8mb4", "utf8mb4_bin", kNull});
  }
  return rows;
}

std::vector<ResultColumn> TablesColumns() {
  return TextColumns(
      {"TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME", "TABLE_TYPE", "ENGINE", "TABLE_COMMENT"});
}

std::vector<Row> TablesRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  ForEachTable(context, catalog, [&](const std::string& database, const TableSummary& table) {
    rows.push_back({catalog, database, table.name, table.type,
                    database == kInformationSchema ? "MEMORY" : "ICEBERG", table.comment});
  });
  return rows;
}

std::vector<ResultColumn> ColumnsColumns() {
  return {{"TABLE_CATALOG", kVarchar},
          {"TABLE_SCHEMA", kVarchar},
          {"TABLE_NAME", kVarchar},
          {"COLUMN_NAME", kVarchar},
          {"ORDINAL_POSITION", kBigInt},
          {"COLUMN_DEFAULT", kVarchar},
          {"IS_NULLABLE", kVarchar},
          {"DATA_TYPE", kVarchar},
          {"CHARACTER_MAXIMUM_LENGTH", kBigInt},
          {"NUMERIC_PRECISION", kBigInt},
          {"NUMERIC_SCALE", kBigInt},
          {"COLUMN_TYPE", kVarchar},
          {"COLUMN_KEY", kVarchar},
          {"EXTRA", kVarchar},
          {"COLUMN_COMMENT", kVarchar}};
}

std::vector<Row> ColumnsRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  ForEachTable(context, catalog, [&](const std::string& database, const TableSummary& table) {
    const auto describe = [&] { return DescribeColumns(context, {catalog, database, table.name}); };
    int64_t position = 0;
    for (const ColumnSummary& column : UnlessDropped(describe)) {
      const bool is_decimal = column.type && column.type->kind == TypeKind::kDecimal;
      rows.push_back({catalog, database, table.name, column.name, ++position, kNull,
                      column.is_nullable ? "YES" : "NO",
                      column.type_name.substr(0, column.type_name.find_first_of("(<")), kNull,
                      is_decimal ? Value(int64_t{column.type->precision}) : kNull,
                      is_decimal ? Value(int64_t{column.type->scale}) : kNull, column.type_name, "",
                      "", column.comment});
    }
  });
  return rows;
}

struct SystemTable {
  const char* name;
  std::vector<ResultColumn> (*columns)();
  std::vector<Row> (*rows)(const Context&, const std::string& catalog);
};

template <std::vector<Row> (*Rows)(const Context&)>
std::vector<Row> InAnyCatalog(const Context& context, const std::string& /*catalog*/) {
  return Rows(context);
}

constexpr SystemTable kSystemTables[] = {
    {"columns", ColumnsColumns, ColumnsRows},
    {"materialized_views", MaterializedViewColumns, InAnyCatalog<MaterializedViewRows>},
    {"schemata", SchemataColumns, SchemataRows},
    {"tables", TablesColumns, TablesRows},
    {"task_runs", TaskRunColumns, InAnyCatalog<TaskRunRows>},
    {"tasks", TaskColumns, InAnyCatalog<TaskRows>},
};

const SystemTable& Find(const FullName& name) {
  for (const SystemTable& table : kSystemTables) {
    if (EqualsIgnoreCase(table.name, name.name)) return table;
  }
  catalog::FailUnknownTable(name.catalog, kInformationSchema, name.name, SystemTableNames());
}

}  // namespace

std::vector<std::string> SystemTableNames() {
  std::vector<std::string> names;
  for (const SystemTable& table : kSystemTables) names.emplace_back(table.name);
  return names;
}

std::vector<ResultColumn> SystemTableColumns(const FullName& name) { return Find(name).columns(); }

Listing ReadSystemTable(const Context& context, const FullName& name) {
  const SystemTable& table = Find(name);
  return {table.columns(), table.rows(context, name.catalog)};
}

}  // namespace freshet::statements
