#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/node.h"
#include "scan/batch.h"
#include "scan/reader.h"
#include "scan/sources.h"

namespace freshet::scan {

class OrderedChanges;

// The files whose weighted rows add up to the change.
std::vector<Input> ChangedInputs(const ChangesSource& source, const iceberg::ScanOptions& options);

// A SELECT for a Scan of an IcebergSource whose changed files are `inputs`. Rows that were both
// removed and added cancel, compared by all the source's fields, whichever the scan has.
//
// The column after the fields is `_change_type`. The next is -1 in a removed row, and in an added
// one its place in `order`, whose inputs these then are, or 1 if that is null.
std::string ReadNetChanges(Reader& reader, const plan::Node& scan, std::span<const Input> inputs,
                           const OrderedChanges* order = nullptr);

}  // namespace freshet::scan
