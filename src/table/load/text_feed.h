#pragma once

#include "scan/text/text_source.h"
#include "table/definition/rules.h"
#include "table/load/stream_options.h"
#include "table/write/staging.h"

namespace freshet::table {

// The records of `input`, whose format and fields this fills in, mapped to a table's columns as the
// options say. Reads nothing. Throws kInvalid if the options do not suit the table.
Feed TextFeed(scan::text::TextInput input, const StreamOptions& options, const Rules& rules,
              const StagingOptions& staging);

}  // namespace freshet::table
