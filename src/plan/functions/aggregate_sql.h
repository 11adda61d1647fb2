#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "base/strings.h"
#include "plan/functions/function.h"
#include "plan/node.h"

namespace freshet::plan {

// The printed parts of a call of an aggregate or window function. Absent clauses are empty.
struct AggregateSql {
  const AggregateCall& call;
  std::vector<std::string> args;
  std::string inside;  // ORDER BY and IGNORE NULLS.
  std::string filter;
  std::string over;
  // If set, it prints each Invoke.
  std::function<std::string(std::string_view name, std::string_view arguments)> invoke;

  Type TypeOf(size_t index) const { return call.args[index]->type; }

  // A call of DuckDB's function `name` over the same rows.
  std::string Invoke(std::string_view name, std::string_view arguments) const {
    if (invoke) return invoke(name, arguments);
    return Format("{}({}{}{}){}{}", name, call.distinct ? "DISTINCT " : "", arguments, inside,
                  filter, over);
  }
};

// Prints a call as DuckDB's function `name` on the same arguments.
inline AggregatePrintHook PrintAs(const char* name) {
  return
      [name](const AggregateSql& sql) { return sql.Invoke(name, freshet::Join(sql.args, ", ")); };
}

}  // namespace freshet::plan
