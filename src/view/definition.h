#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace freshet::view {

// In the order given, with no key twice.
using Properties = std::vector<std::pair<std::string, std::string>>;

// One item of PARTITION BY.
struct PartitionItem {
  std::string text;  // As written.
  std::string column;
  std::string unit;         // "hour", "day", "month" or "year" for date_trunc; else empty.
  std::string date_format;  // For str2date; else empty.
};

struct RefreshSchedule {
  int64_t count = 0;  // Of `unit`, as written.
  std::string unit;
  int64_t seconds = 0;
  std::optional<std::string> start;  // As written, in the view's time zone.
};

struct ColumnBinding {
  std::string name;  // What the query calls it.
  int field_id = -1;
  std::string latest_name;  // What the source last called it, for finding it in a table made anew.

  bool operator==(const ColumnBinding&) const = default;
};

// The columns that a source had when the view was made. The query keeps meaning these fields,
// whatever the table later adds or renames.
struct SourceBinding {
  std::string name;  // "catalog.database.table"
  std::string uuid;  // Of the table that the field ids belong to. Empty for a logical view.
  std::vector<ColumnBinding> columns;
  std::map<int, std::string> members;  // What the query calls struct members, by field id.

  bool operator==(const SourceBinding&) const = default;
};

// One version of a source's rows.
struct SourceState {
  std::string name;  // "catalog.database.table"
  std::string uuid;
  int64_t table_id = 0;                // In the built-in catalog, or a lake view's.
  std::optional<int64_t> snapshot_id;  // None for a table without snapshots.
  std::string manifest_list;

  bool operator==(const SourceState&) const = default;
};

// What CREATE MATERIALIZED VIEW said, and the context it was said in. Never generated SQL, so that
// every refresh is planned by the current release. The columns are in the view's Iceberg schema.
struct Definition {
  std::string query;
  std::string catalog, database;  // Where the query's unqualified names are looked up.
  std::string time_zone;
  std::vector<SourceBinding> sources;  // Those that the query itself names.

  std::string comment;
  std::vector<PartitionItem> partition_by;
  std::string physical_clauses;  // DISTRIBUTED BY and ORDER BY, which have no effect.
  bool deferred = false;
  std::optional<RefreshSchedule> schedule;  // For EVERY.
  bool follows_commits = false;             // A bare ASYNC. Never with a schedule.
  std::vector<SourceState>
      created_at;  // Tells a view that was never built whether it missed a commit.
  Properties properties;
  std::string inactive_reason;  // Empty while the view is active.

  std::string creator;
  int64_t create_time = 0;  // Microseconds since 1970.
  int64_t fingerprint_seed = 0;
};

// A stored format: JSON.
std::string SerializeDefinition(const Definition& definition);
Definition ParseDefinition(const std::string& json);

}  // namespace freshet::view
