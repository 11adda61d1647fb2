#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/ast.h"
#include "table/definition/definition.h"

// The PROPERTIES of tables, and what materialized views have in common with them.
namespace freshet::table {

inline constexpr const char* kLiveNumberProperty = "partition_live_number";
inline constexpr const char* kTtlProperty = "partition_ttl";
inline constexpr const char* kRetentionConditionProperty = "partition_retention_condition";

// Throws kInvalid for a bad value or, of a native table, an unknown name, and kUnsupported for a
// property that would change results but is not implemented.
void SetProperties(const sql::Properties& given, TableDefinition& definition);

// For one that an Iceberg client sets, which may have any name. Throws as SetProperties does.
void SetClientProperty(const std::string& key, const std::string& text,
                       TableDefinition& definition);

// For those of one partition or database, none of which has an effect.
void CheckClusterProperties(const sql::Properties& given);

// What gives another table the same, sorted by name.
std::vector<std::pair<std::string, std::string>> ShownProperties(const TableDefinition& definition);

// Names that only describe a StarRocks cluster, in lower case.
const std::vector<std::string>& ClusterProperties();

// Each reads the value `text` of the property `key`, and throws kInvalid naming it.
int64_t ReadInteger(const std::string& key, const std::string& text, int64_t least);
int64_t ReadLimit(const std::string& key, const std::string& text);    // 0 for "-1".
std::string ReadTtl(const std::string& key, const std::string& text);  // "2 MONTH", or "".

}  // namespace freshet::table
