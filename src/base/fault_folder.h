#pragma once

#include <string>

// The folder in which FaultPoint looks, or "" for none. At first it is FRESHET_FAULT_DIR. A worker
// takes that of the server whose unit it runs. Thread-safe.
namespace freshet {

std::string FaultFolder();
void SetFaultFolder(std::string folder);

}  // namespace freshet
