#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/catalog.h"
#include "statements/listing.h"

// The tables that describe an Iceberg table: t$snapshots, t$files and the like.
namespace freshet::statements {

// What one of them describes.
struct Inspected {
  const iceberg::TableMetadata& table;
  const iceberg::Snapshot* snapshot;  // Whose files are listed. Null for none.
  std::string time_zone;
  std::stop_token stop;
};

struct MetadataTable {
  std::string_view name;  // What follows the '$'.
  Listing (*read)(const Inspected&);
  bool is_of_snapshot = false;  // Rather than of the whole table.
};

// Ignores case. Throws kUnknownTable.
const MetadataTable& FindMetadataTable(const std::string& name);

template <typename Held>
Value OrNull(const std::optional<Held>& value) {
  return value ? Value(int64_t{*value}) : Value();
}

// In file_tables.cpp.
Listing ListFiles(const Inspected& inspected);
Listing ListPartitions(const Inspected& inspected);
Listing ListManifests(const Inspected& inspected);

}  // namespace freshet::statements
