#include "catalog/connection.h"

#include <ranges>
#include <vector>

#include "base/format.h"
#include "base/strings.h"

namespace freshet::catalog {

int64_t Connection::QueryInteger(std::string_view sql, Parameters parameters) {
  Cursor cursor = Query(sql, parameters);
  return cursor.Next() ? cursor.Integer(0) : 0;
}

void Connection::Put(std::string_view table, std::string_view columns, Parameters values) {
  std::vector<std::string_view> names;
  for (const auto name : std::views::split(columns, ',')) {
    names.push_back(Trim(std::string_view(name)));
  }
  const auto placeholder = [](std::string_view /*name*/) { return "?"; };
  const auto update = [](std::string_view name) { return Format("{0} = excluded.{0}", name); };
  Execute(Format("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET {}", table,
                 columns, Join(names, ", ", placeholder), names.front(),
                 Join(names | std::views::drop(1), ", ", update)),
          values);
}

}  // namespace freshet::catalog
