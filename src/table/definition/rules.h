#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/type.h"
#include "iceberg/metadata.h"
#include "sql/aggregation.h"

// What a table asks of the rows that are written to it. A native table keeps this in one of its
// Iceberg properties, so that rules, schema and rows change in one commit. A table of an external
// catalog is keyless, and has only the rules that its schema states.
namespace freshet::table {

enum class KeyModel { kDuplicate, kPrimary, kUnique, kAggregate };

using sql::Aggregation;

struct ColumnRules {
  iceberg::Field field;   // Of the current schema. `required` is NOT NULL.
  Type type;              // As declared, which may be narrower than the field's, as TINYINT is.
  int64_t max_bytes = 0;  // Of a CHAR, VARCHAR or VARBINARY. 0 for no limit.
  Aggregation aggregation = Aggregation::kNone;
  // Expressions in the users' dialect, or empty. A generated column's names other columns.
  std::string default_value, generated;
  bool auto_increment = false;
  bool is_char = false;  // Declared as CHAR, which differs from VARCHAR only in name.

  bool operator==(const ColumnRules&) const = default;
};

struct Rules {
  KeyModel model = KeyModel::kDuplicate;
  std::vector<ColumnRules> columns;  // In the schema's order.
  std::vector<int> key;              // Field ids. Under kDuplicate it has no effect.
  // Goes up with each ALTER after which rows that were checked earlier may no longer be committed.
  int64_t version = 0;

  bool IsKeyed() const { return model != KeyModel::kDuplicate; }
  const ColumnRules* AutoIncrement() const;  // Null if there is none.
  // Whether what a write stores depends on what is stored already, and so is decided at commit.
  bool MergesAtCommit() const { return IsKeyed() || AutoIncrement(); }
};

Rules ReadRules(const iceberg::TableMetadata& table);

// Keeps in a native table's properties all that its schema does not say.
void WriteRules(const Rules& rules, iceberg::Properties& properties);

// The table property with the lowest AUTO_INCREMENT id that no committed row has had. Absent is 1.
inline constexpr const char* kNextIdProperty = "freshet.next-id";

}  // namespace freshet::table
