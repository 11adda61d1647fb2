#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/value.h"

// Arrays, maps and structs for a Listing, in the form that scan::RowsSource holds them.
namespace freshet::statements {

// Each member is NULL, or text that converts to the member's type.
Value StructValue(const Row& members);
Value MapValue(const std::vector<std::pair<std::string, std::string>>& entries);

// Each item is an integer or a result of StructValue.
Value ArrayValue(const Row& items);

}  // namespace freshet::statements
