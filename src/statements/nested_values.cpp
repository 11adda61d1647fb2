#include "statements/nested_values.h"

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "plan/printer.h"

namespace freshet::statements {
namespace {

// A writer may have cut a bound in the middle of a character.
std::string Print(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Value StructValue(const Row& members) {
  nlohmann::json object = nlohmann::json::object();
  for (size_t i = 0; i < members.size(); ++i) {
    nlohmann::json& member = object[plan::MemberName(i)];
    if (!IsNull(members[i])) member = std::get<std::string>(members[i]);
  }
  return Print(object);
}

Value MapValue(const std::vector<std::pair<std::string, std::string>>& entries) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [key, value] : entries) object[key] = value;
  return Print(object);
}

Value ArrayValue(const Row& items) {
  const auto print = [](const Value& item) {
    const auto* number = std::get_if<int64_t>(&item);
    return number ? std::to_string(*number) : std::get<std::string>(item);
  };
  return "[" + Join(items, ",", print) + "]";
}

}  // namespace freshet::statements
