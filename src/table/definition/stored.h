#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.h"
#include "iceberg/metadata.h"

namespace freshet::table {

// Every native table has it, and no external one.
inline constexpr const char* kRulesProperty = "freshet.rules";

// Calls `read` with the JSON in a table property, if the table has it. Throws kCorrupt.
template <typename Read>
void ReadStored(const iceberg::TableMetadata& table, const char* property, const Read& read) {
  const auto found = table.properties.find(property);
  if (found == table.properties.end()) return;
  try {
    read(nlohmann::json::parse(found->second));
  } catch (const nlohmann::json::exception& error) {
    Fail(ErrorKind::kCorrupt, "Cannot read the property {} of the table at {}: {}", property,
         table.location, error.what());
  }
}

inline std::string StoredText(const nlohmann::json& json) {
  try {
    return json.dump();
  } catch (const nlohmann::json::type_error&) {
    Fail(ErrorKind::kInvalid, "A table's definition must be valid UTF-8");
  }
}

}  // namespace freshet::table
