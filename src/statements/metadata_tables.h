#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "statements/context.h"

// The tables that describe an Iceberg table: t$snapshots, t$files and the like.
namespace freshet::statements {

using Columns = std::vector<ResultColumn>;

// What one of them describes, and where its rows go.
struct Inspection {
  const iceberg::TableMetadata& table;
  const iceberg::Snapshot* snapshot;  // Whose files are listed. Null for none.
  std::string time_zone;
  std::vector<int> wanted;  // Rows have all columns, but the others may hold anything.
  std::function<void(const Row&)> emit;
  std::stop_token stop;
};

struct MetadataTable {
  std::string_view name;  // What follows the '$'.
  Columns (*list)(const Inspection&);
  bool is_of_snapshot = false;  // Rather than of the whole table.

  Columns ColumnsFor(const iceberg::TableMetadata& table) const;

  // Its rows are made when a query is planned. Throws kOutOfMemory then if they are too many.
  std::shared_ptr<const plan::Source> Open(const Context& context, const catalog::TablePtr& table,
                                           const iceberg::Snapshot* snapshot) const;
};

// Ignores case. Throws kUnknownTable.
const MetadataTable& FindMetadataTable(const std::string& name);

template <typename Held>
Value OrNull(const std::optional<Held>& value) {
  return value ? Value(int64_t{*value}) : Value();
}

// In file_tables.cpp.
Columns ListFiles(const Inspection& inspection);
Columns ListPartitions(const Inspection& inspection);
Columns ListManifests(const Inspection& inspection);

}  // namespace freshet::statements
