#pragma once

#include <stop_token>
#include <string_view>

namespace freshet {

// A named place where a test can make the process fail. It does nothing unless the environment
// variable FRESHET_FAULT_DIR names a folder that holds a file called `name`. That file holds
// "ACTION [SKIP [TIMES]]": pass SKIP times, then act TIMES times (by default, always).
//
//   kill           SIGKILL the process
//   pause          wait until the file is removed or `stop` is requested
//   io_error, disk_full, out_of_memory    throw that error
//
// Each action first appends the line "ACTION PID" to the file `name`.reached. Counts restart with a
// new file. A worker obeys the files of the server whose unit it runs.
void FaultPoint(std::string_view name, const std::stop_token& stop = {});

}  // namespace freshet
