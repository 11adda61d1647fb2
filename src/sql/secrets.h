#pragma once

#include <string>
#include <string_view>

namespace freshet::sql {

// Statements' text as it may be shown: the value of each "name" = "value" is as ShownProperty gives
// it, and all else is as written. Never throws for text that does not parse.
std::string WithoutSecrets(std::string_view text);

}  // namespace freshet::sql
