#pragma once

#include <string>
#include <vector>

#include "scan/formats/foreign_files.h"
#include "scan/formats/projection.h"

namespace freshet::scan::formats {

// All that it takes to read some files. It travels inside an engine::Query, as text.
struct ScanDescription {
  std::string format;
  Projection projection;
  std::vector<ForeignFile> files;  // Their stand-ins are SQL values.
};

std::string PrintDescription(const ScanDescription& scan);
ScanDescription ParseDescription(const std::string& text);

}  // namespace freshet::scan::formats
