#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql/ast.h"

// The parts that several families of statements share.
namespace freshet::sql {

// LIKE 'pattern' or WHERE condition, or neither. The condition names the result's columns.
struct ShowFilter {
  std::optional<std::string> like;
  ExprPtr where;
};

// An expression that gets stored. Both members are empty when it is absent.
struct StoredExpr {
  ExprPtr expr;
  std::string text;  // As written. ParseExpression gives the same tree for it.
};
using PartitionItem = StoredExpr;

struct ViewColumn {
  std::string name;
  std::string comment;
  Location location;
};

// Of a schedule.
struct RefreshInterval {
  int64_t count = 0;  // Positive.
  std::string unit;   // "SECOND", "MINUTE", "HOUR" or "DAY".
  int64_t seconds = 0;
};

struct Distribution {
  std::vector<std::string> hash_columns;  // None for RANDOM.
  std::optional<int64_t> buckets;
};

// The text of a string or number, or nothing for NULL.
using PartitionValue = std::optional<std::string>;

// PARTITION (day = 'a', hour = 'x'). No column is named twice.
struct PartitionColumns {
  std::vector<std::string> names;
  std::vector<PartitionValue> values;
};

// PARTITION (p, q) or PARTITION (day = 'a'). At most one member is filled.
struct TargetPartitions {
  std::vector<std::string> names;
  PartitionColumns columns;

  bool empty() const { return names.empty() && columns.names.empty(); }
};

}  // namespace freshet::sql
