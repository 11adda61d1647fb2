#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "plan/source.h"
#include "statements/session.h"

// iceberg_scan and table_changes.
namespace freshet::statements {

struct TableCall {
  struct Argument {
    std::string name;  // Empty if it is given by position.
    TypedValue value;
  };
  std::string function;
  std::vector<Argument> arguments;
};

// Where a call gets the version of a table that the rest of its statement sees.
struct TableFinder {
  std::function<catalog::TablePtr(const std::vector<std::string>& name)> by_name;
  std::function<catalog::TablePtr(const std::string& path, bool allow_moved_paths)> by_path;
};

// Zoned timestamps are shown in `zone`.
std::shared_ptr<const plan::Source> CallTableFunction(const TableCall& call,
                                                      const TableFinder& tables,
                                                      const std::string& zone);

}  // namespace freshet::statements
