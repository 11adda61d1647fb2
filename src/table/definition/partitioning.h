#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/expr.h"

// A table's partitions as its users see them. Each is a condition on rows, and so is right however
// the files are laid out. A native table that SQL partitioned keeps them in a property; any other
// table has those of its Iceberg partition spec.
namespace freshet::table {

// One part of the partition key.
struct PartitionExpr {
  enum class Kind {
    kColumn,
    kTruncated,   // date_trunc(unit, column)
    kSliced,      // time_slice(column, INTERVAL count unit)
    kExpression,  // Any other.
    kOpaque,      // An Iceberg transform that SQL does not express, such as bucket.
  };
  Kind kind = Kind::kColumn;
  std::vector<int> fields;  // The ids of the columns that it reads. One, except for kExpression.
  Type type;                // Of its values.
  std::string unit;         // In lower case.
  int64_t count = 1;
  std::string text;  // In the users' dialect, for kExpression and kOpaque.
};

// A value for each term, where NULL is the least. One that ends early goes on with MAXVALUE.
using RangeBound = Row;
bool IsBelow(const RangeBound& a, const RangeBound& b);

struct NamedPartition {
  std::string name;
  RangeBound low, high;     // Of a range, which includes only `low`.
  std::vector<Row> values;  // Of a list.
};

// An expression for each column of the table's current schema, in order and of its declared type.
using ColumnExprs = std::span<const plan::ExprPtr>;

// Conditions are true for the rows that they describe, and false or NULL for the others. They
// compare bare columns where they can, so that they prune files.
struct Partitioning {
  enum class Kind { kNone, kAutomatic, kRange, kList };

  bool IsManual() const { return kind == Kind::kRange || kind == Kind::kList; }
  bool Reads(int field_id) const;  // Whether a term does.

  // Whether a partition holds the row. Null if every row has one.
  plan::ExprPtr Admits(ColumnExprs columns) const;

  // PARTITION (p1, p2). Throws kInvalid for a name that no partition of the table can have.
  plan::ExprPtr RowsNamed(std::span<const std::string> names, ColumnExprs columns) const;

  // PARTITION (day = '2026-03-01'), with nothing for NULL: the partitions that hold these values.
  // Columns left out may have any. Throws kInvalid for a column or value that does not suit.
  plan::ExprPtr RowsWith(std::span<const std::string> column_names,
                         std::span<const std::optional<std::string>> values,
                         ColumnExprs columns) const;

  // What is equal, as by <=>, exactly among the rows of one partition: the terms, or for kRange and
  // kList the index into `named`. Empty for kNone. Throws kUnsupported for a kOpaque term.
  std::vector<plan::ExprPtr> Key(ColumnExprs columns) const;
  plan::ExprPtr RowsOfKeys(std::span<const Row> keys, ColumnExprs columns) const;

  // "p20260301_Oslo". Different keys have different names.
  std::string NameOf(const Row& key) const;
  Row KeyOf(const std::string& name) const;  // Throws as RowsNamed does.

  // As PARTITION BY spells it.
  std::string TermText(const PartitionExpr& term) const;

  Kind kind = Kind::kNone;
  std::vector<PartitionExpr> terms;
  std::vector<NamedPartition> named;  // For kRange, in ascending order, and for kList.
  // Whether two rows share a partition exactly when they share the tuple of the default Iceberg
  // spec, so that Key is not needed. Always so for an external table, and for kNone.
  bool key_is_tuple = true;
  bool is_of_spec = false;             // Its terms are the Iceberg spec's, and so are not stored.
  std::vector<iceberg::Field> fields;  // Of the current schema.
};

Partitioning ReadPartitioning(const iceberg::TableMetadata& table);

// Keeps the kind, the terms and the named partitions in a native table's properties.
void WritePartitioning(const Partitioning& partitioning, iceberg::Properties& properties);

}  // namespace freshet::table
