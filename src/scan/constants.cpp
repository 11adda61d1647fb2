#include "scan/constants.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "iceberg/bytes.h"
#include "plan/printer.h"

namespace freshet::scan {

std::string AddConstants(engine::Query& query, std::span<const Type> types,
                         std::span<const Row> rows) {
  engine::TextTable& table = query.tables.emplace_back(std::max<size_t>(types.size(), 1));
  for (const Row& row : rows) {
    if (types.empty()) table.cells.emplace_back();
    for (size_t i = 0; i < types.size(); ++i) {
      std::optional<std::string>& cell = table.cells.emplace_back();
      if (!IsNull(row[i])) cell = FormatValue(row[i], types[i]);
      if (cell && types[i].IsBytes()) cell = iceberg::ToHex(*cell);
    }
  }
  std::vector<std::string> columns;
  columns.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    columns.push_back(types[i].IsBytes()
                          ? Format("unhex(t{0}) AS v{0}", i)
                          : Format("t{0}::{1} AS v{0}", i, plan::PrintType(types[i])));
  }
  return Format("SELECT {} FROM freshet_texts({})", types.empty() ? "1" : Join(columns, ", "),
                query.tables.size() - 1);
}

}  // namespace freshet::scan
