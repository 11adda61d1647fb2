#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/node.h"
#include "scan/batch.h"
#include "scan/reader.h"
#include "scan/sources.h"

namespace freshet::scan {

// The files whose weighted rows add up to the change.
std::vector<Input> ChangedInputs(const ChangesSource& source, const iceberg::ScanOptions& options);

// A SELECT for a Scan of a ChangesSource, whose changed files are `inputs`. Rows that were both
// removed and added cancel, compared by all the table's columns, whichever the scan has.
std::string ReadNetChanges(Reader& reader, const plan::Node& scan, std::span<const Input> inputs);

}  // namespace freshet::scan
