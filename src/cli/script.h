#pragma once

#include <stop_token>
#include <string_view>

#include "cli/printers.h"
#include "statements/session.h"

namespace freshet::cli {

// Runs the script's statements and prints their results. At the first error, prints it with its
// place in the script and returns false.
bool RunScript(statements::Session& session, std::string_view script, OutputStyle style,
               const std::stop_token& stop);

}  // namespace freshet::cli
