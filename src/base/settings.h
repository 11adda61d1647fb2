#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/value.h"

namespace freshet {

// A system variable, as in `SET name = value` and `@@name`.
struct Variable {
  enum class Kind { kBoolean, kInteger, kNumber, kText };
  enum class Role {
    kEffective,
    kInert,  // Accepted and shown, for the sake of clients and of StarRocks' scripts.
    kReadOnly,
  };

  std::string_view name;
  Kind kind;
  std::string_view default_value;
  Role role = Role::kInert;
  // If not empty, the only values allowed, in any case, separated by commas.
  std::string_view choices = {};

  Type type() const;
};

// By name.
std::span<const Variable> AllVariables();

// Names are case-insensitive. Throws kInvalid, suggesting the nearest name.
const Variable& FindVariable(std::string_view name);

// A value for every variable: its default unless set.
class Settings {
 public:
  // Throws kInvalid or kUnsupported for an unknown or read-only name and for a bad value. The one
  // thing left unchecked is whether a time zone exists: see statements/variables.h.
  void Set(std::string_view name, std::string_view text);

  // As SHOW VARIABLES gives it, which Set accepts.
  std::string Text(std::string_view name) const;
  // Of the variable's type().
  Value Get(std::string_view name) const;

  std::string time_zone() const { return Text("time_zone"); }
  // In seconds; 0 for none.
  int64_t query_timeout() const { return std::get<int64_t>(Get("query_timeout")); }
  int64_t insert_timeout() const { return std::get<int64_t>(Get("insert_timeout")); }

 private:
  std::map<std::string_view, std::string> values_;  // Keys point into AllVariables().
};

}  // namespace freshet
