#pragma once

#include <map>
#include <vector>

#include "sql/table_statements.h"
#include "table/definition/definition.h"

namespace freshet::table {

// A table's definition while the clauses of one ALTER TABLE change it, and what that means for its
// rows. Each Revise throws kInvalid or kUnsupported for a clause that the table cannot take.
struct Revision {
  explicit Revision(const catalog::Table& table);

  const iceberg::TableMetadata& base;
  TableDefinition definition;
  // By field id, the field of `base` that has a column's values. A new column has none.
  std::map<int, int> sources;
  std::vector<int> new_defaults;  // Fields whose defaults are yet to be checked.

  // Stored rows are not what the definition asks for, or may not be.
  bool rewrites_rows = false;
  // The same for rows that are staged. It holds whenever `rewrites_rows` does.
  bool bars_staged_rows = false;
};

// Throws kInvalid if a generated column or a partition expression names the column.
void RefuseIfInExpression(const char* action, const ColumnRules& column,
                          const TableDefinition& table);

void Revise(const sql::AddColumn& clause, Revision& revision);
void Revise(const sql::DropColumn& clause, Revision& revision);
void Revise(const sql::ModifyColumn& clause, Revision& revision);
void Revise(const sql::CommentOnColumn& clause, Revision& revision);
void Revise(const sql::RenameColumn& clause, Revision& revision);

}  // namespace freshet::table
