#pragma once

#include "cli/options.h"

namespace freshet::cli {

struct CommandLine {
  // kNone means that the help, the version or the list of settings has been printed.
  enum class Command { kNone, kServe, kSql, kUnit };

  Command command = Command::kNone;
  Options options;
  std::string unit_spill_dir;  // All that `freshet unit` is told.
};

// Also reads the config file. Throws Error for any mistake in either.
CommandLine ParseCommandLine(int argc, const char* const* argv);

}  // namespace freshet::cli
