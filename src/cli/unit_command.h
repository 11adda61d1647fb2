#pragma once

#include <string>

namespace freshet::cli {

// `freshet unit`: a worker on the standard streams. An empty `spill_dir` stands for $TMPDIR.
void RunUnits(const std::string& spill_dir);

}  // namespace freshet::cli
