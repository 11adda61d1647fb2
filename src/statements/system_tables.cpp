#include "statements/system_tables.h"

#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "iceberg/table_properties.h"
#include "sql/secrets.h"
#include "statements/describe.h"
#include "statements/describe_partitions.h"
#include "statements/load_tables.h"
#include "statements/task_tables.h"
#include "statements/upkeep_statements.h"
#include "table/definition/definition.h"
#include "view/logical_view.h"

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

// Those of external tables are left out, as each would cost a look at its files.
std::string CommentOf(const Context& context, const FullName& name, const TableSummary& table) {
  if (name.catalog != catalog::kDefaultCatalog || table.type != "BASE TABLE") return table.comment;
  try {
    const catalog::TablePtr loaded =
        context.service.catalogs().builtin().LoadTable(name.database, name.name);
    return iceberg::Property(*loaded->metadata, table::kCommentProperty);
  } catch (const Error&) {
    return "";  // A damaged table is still listed.
  }
}

std::vector<Row> TablesRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  ForEachTable(context, catalog, [&](const std::string& database, const TableSummary& table) {
    rows.push_back({catalog, database, table.name, table.type,
                    table.is_stored                  ? Value("ICEBERG")
                    : database == kInformationSchema ? Value("MEMORY")
                                                     : kNull,
                    CommentOf(context, {catalog, database, table.name}, table)});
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
          {"COLUMN_COMMENT", kVarchar},
          {"COLUMN_SIZE", kBigInt},
          {"DECIMAL_DIGITS", kBigInt},
          {"GENERATION_EXPRESSION", kVarchar}};
}

// The digits of an exact number, and those after its point. NULL for other types.
std::pair<Value, Value> Digits(Type type) {
  constexpr std::array<int64_t, 5> kOfIntegers = {3, 5, 10, 19, 38};
  if (type.kind == TypeKind::kDecimal) return {int64_t{type.precision}, int64_t{type.scale}};
  if (!type.IsInteger()) return {};
  return {kOfIntegers.at(static_cast<int>(type.kind) - static_cast<int>(TypeKind::kTinyInt)),
          int64_t{0}};
}

Row ColumnRow(const FullName& table, const ColumnSummary& column, int64_t position) {
  const auto [precision, scale] = Digits(column.type.value_or(kNullType));
  const Value length = column.max_bytes > 0 ? Value(column.max_bytes) : kNull;
  return {table.catalog,
          table.database,
          table.name,
          column.name,
          position,
          column.default_value,
          column.is_nullable ? "YES" : "NO",
          column.type_name.substr(0, column.type_name.find_first_of("(<")),
          length,
          precision,
          scale,
          column.type_name,
          column.key,
          column.extra,
          column.comment,
          IsNull(length) ? precision : length,
          scale,
          TextOrNull(column.generated)};
}

std::vector<Row> ColumnsRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  ForEachTable(context, catalog, [&](const std::string& database, const TableSummary& table) {
    const FullName name{catalog, database, table.name};
    const auto describe = [&]() -> std::vector<ColumnSummary> {
      try {
        return DescribeColumns(context, name);
      } catch (const Error& error) {
        // A logical view whose query no longer works has no columns.
        if (table.is_stored || error.kind() == ErrorKind::kCancelled) throw;
        return {};
      }
    };
    int64_t position = 0;
    for (const ColumnSummary& column : UnlessDropped(describe)) {
      rows.push_back(ColumnRow(name, column, ++position));
    }
  });
  return rows;
}

std::vector<ResultColumn> ViewsColumns() {
  return TextColumns({"TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME", "VIEW_DEFINITION",
                      "CHECK_OPTION", "IS_UPDATABLE", "DEFINER", "SECURITY_TYPE",
                      "CHARACTER_SET_CLIENT", "COLLATION_CONNECTION"});
}

std::vector<Row> ViewsRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  if (catalog != catalog::kDefaultCatalog) return rows;
  for (const auto& view : view::ListLogicalViews(context.service.catalogs().builtin())) {
    rows.push_back({catalog, view.database, view.name, sql::WithoutSecrets(view.definition.query),
                    "NONE", "NO", "", "NONE", "utf8mb4", "utf8mb4_bin"});
  }
  return rows;
}

std::vector<ResultColumn> PartitionsColumns() {
  std::vector<ResultColumn> columns =
      TextColumns({"TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME", "PARTITION_NAME",
                   "PARTITION_METHOD", "PARTITION_EXPRESSION", "PARTITION_DESCRIPTION"});
  columns.push_back({"TABLE_ROWS", kBigInt});
  return columns;
}

std::vector<Row> PartitionsRows(const Context& context, const std::string& catalog) {
  std::vector<Row> rows;
  ForEachTable(context, catalog, [&](const std::string& database, const TableSummary& table) {
    if (!table.is_stored) return;
    const auto describe = [&]() -> PartitionsSummary {
      try {
        return DescribePartitions(context, {catalog, database, table.name});
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnsupported) throw;
        return {.partitions = {{.values = error.what()}}};
      }
    };
    const PartitionsSummary summary = UnlessDropped(describe);
    for (const PartitionSummary& partition : summary.partitions) {
      rows.push_back({catalog, database, table.name,
                      summary.method.empty() ? kNull : Value(partition.name),
                      TextOrNull(summary.method), TextOrNull(summary.key),
                      TextOrNull(partition.values), partition.rows});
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
    {"loads", LoadColumns, InAnyCatalog<LoadRows>},
    {"materialized_views", MaterializedViewColumns, InAnyCatalog<MaterializedViewRows>},
    {"partitions", PartitionsColumns, PartitionsRows},
    {"schemata", SchemataColumns, SchemataRows},
    {"tables", TablesColumns, TablesRows},
    {"task_runs", TaskRunColumns, InAnyCatalog<TaskRunRows>},
    {"tasks", TaskColumns, InAnyCatalog<TaskRows>},
    {"upkeep_runs", UpkeepColumns, InAnyCatalog<UpkeepRows>},
    {"views", ViewsColumns, ViewsRows},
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
