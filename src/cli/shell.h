#pragma once

#include "cli/printers.h"
#include "cli/signals.h"
#include "statements/session.h"

namespace freshet::cli {

// Reads statements from the terminal until `exit`, Ctrl-D or SIGTERM. Ctrl-C cancels the running
// statement, or drops the one being typed.
void RunShell(statements::Session& session, OutputStyle style, StopSignals& signals);

}  // namespace freshet::cli
