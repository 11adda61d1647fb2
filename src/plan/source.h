#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/type.h"

namespace freshet::plan {

struct SourceColumn {
  std::string name;
  Type type;
  // The Iceberg field whose statistics bound this column's values, or -1 if none does.
  int pruning_field_id = -1;
  // If set, any use of the column, `*` included, fails with this as the cause.
  std::string unreadable_because;
};

// A table as the binder sees it. Later layers derive from it to say where the rows are.
struct Source {
  virtual ~Source() = default;

  std::string catalog, database, name;
  std::vector<SourceColumn> columns;
};

struct Expr;

// The snapshot of a table that a query asks for.
struct AsOf {
  bool is_time = false;               // TIMESTAMP rather than VERSION.
  std::shared_ptr<const Expr> value;  // Uses no column.
};

struct TableArgument {
  std::string name;                   // Empty if it is given by position.
  std::shared_ptr<const Expr> value;  // Uses no column.
};

// Turns the names in one statement into tables.
class Resolver {
 public:
  virtual ~Resolver() = default;

  // `name` has one to three parts, as written. The same table gives the same Source each time, so
  // a statement sees one snapshot of it. Throws kUnknownDatabase or kUnknownTable.
  virtual std::shared_ptr<const Source> Resolve(const std::vector<std::string>& name) = 0;

  // The rest are for queries. By default they throw kUnsupported, as a materialized view must.

  // For a name with a '$', such as t$files. A table that is really called so is always found.
  virtual std::shared_ptr<const Source> ResolveMetadataTable(const std::vector<std::string>& name);
  virtual std::shared_ptr<const Source> ResolveAsOf(const std::vector<std::string>& name,
                                                    const AsOf& as_of);
  virtual std::shared_ptr<const Source> ResolveFunction(
      const std::string& name, const std::vector<TableArgument>& arguments);
};

}  // namespace freshet::plan
