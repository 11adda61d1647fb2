#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/type.h"

namespace freshet {

using Int128 = __int128;

// One value, whose Type is kept beside it:
//   monostate  NULL
//   bool       BOOLEAN
//   int64_t    TINYINT to BIGINT; DATE as days and DATETIME as microseconds since 1970
//   Int128     LARGEINT; DECIMAL, unscaled
//   double     FLOAT, DOUBLE
//   string     VARCHAR, VARBINARY, JSON; ARRAY, MAP and STRUCT as the text that clients see
// Values of one type order as in SQL, NULL first, except for NaN and nested values.
using Value = std::variant<std::monostate, bool, int64_t, Int128, double, std::string>;
using Row = std::vector<Value>;

inline bool IsNull(const Value& value) { return std::holds_alternative<std::monostate>(value); }

// The text that clients see: 1 and 0 for booleans, "NULL" for NULL.
std::string FormatValue(const Value& value, Type type);

// Reads what FormatValue writes (never as NULL), and also "true", "01" and a date as a DATETIME.
// Gives nothing if the text is not exactly a value of the type, and for every nested type.
std::optional<Value> ParseValue(std::string_view text, Type type);

}  // namespace freshet
