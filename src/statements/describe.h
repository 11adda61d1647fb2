#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "statements/context.h"

// What the catalogs hold, as users see it: with views, and with information_schema.
namespace freshet::statements {

// Every catalog has this database. Its name and its tables' names are case-insensitive.
inline constexpr const char* kInformationSchema = "information_schema";
bool IsInformationSchema(std::string_view database);

struct TableSummary {
  std::string name;
  std::string type;  // "BASE TABLE", "VIEW" or "SYSTEM VIEW".
  std::string comment;
};

struct ColumnSummary {
  std::string name;
  std::optional<Type> type;  // Nothing if the column cannot be read.
  std::string type_name;     // As SQL or else Iceberg spells it.
  bool is_nullable = true;
  std::string comment;
};

// Both are sorted by name.
std::vector<std::string> DatabaseNames(catalog::Catalog& catalog);
std::vector<TableSummary> DescribeTables(const Context& context, const DatabaseName& database);

std::vector<ColumnSummary> DescribeColumns(const Context& context, const FullName& table);

}  // namespace freshet::statements
