#pragma once

#include <string>
#include <vector>

#include "catalog/metastore/metastore.h"

// How an Iceberg table is described in a metastore. Only the pointer to the metadata file decides
// anything; the rest is a copy for consoles and for permissions by column.
namespace freshet::catalog::metastore {

inline constexpr const char* kMetadataLocation = "metadata_location";
inline constexpr const char* kExternalTable = "EXTERNAL_TABLE";

bool IsIcebergTable(const Parameters& parameters);

// Empty unless it is an Iceberg table.
std::string PointerOf(const Parameters& parameters);

// Points at the table's file, keeps the earlier pointer, and updates or drops what other writers
// copied from the earlier version.
void PointAt(const iceberg::TableMetadata& table, Parameters& parameters);

struct Column {
  int field_id = 0;
  bool is_optional = true;
  std::string name;
  std::string type;     // Hive's nearest: "bigint", "array<string>".
  std::string comment;  // Empty if a metastore would refuse it.
};

std::vector<Column> ColumnsOf(const iceberg::TableMetadata& table);

}  // namespace freshet::catalog::metastore
