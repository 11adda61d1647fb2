#pragma once

#include <string_view>

namespace freshet::catalog {

// Throws kInvalid unless the name suits a new catalog, database or table, which `what` says. Dots
// are refused because a login's "catalog.db" has no quoting.
void CheckNewName(std::string_view what, std::string_view name);

}  // namespace freshet::catalog
