#pragma once

#include <string_view>

#include "base/settings.h"

namespace freshet::statements {

// Settings::Set for values from users: it also checks that a time zone exists.
void SetChecked(Settings& settings, std::string_view name, std::string_view text);

}  // namespace freshet::statements
