#include "base/type.h"

#include <array>

#include "base/format.h"

namespace freshet {

std::string TypeName(Type type) {
  static constexpr std::array kNames = {"NULL",   "BOOLEAN",  "TINYINT", "SMALLINT",  "INT",
                                        "BIGINT", "LARGEINT", "DECIMAL", "FLOAT",     "DOUBLE",
                                        "DATE",   "DATETIME", "VARCHAR", "VARBINARY", "JSON"};
  if (type.kind == TypeKind::kDecimal) return Format("DECIMAL({},{})", type.precision, type.scale);
  return kNames.at(static_cast<size_t>(type.kind));
}

}  // namespace freshet
