#pragma once

#include <cstdint>
#include <map>

#include "base/value.h"
#include "view/definition.h"

namespace freshet::view {

// Of a multiset of rows, whatever files they are in.
struct Checksum {
  int64_t rows = 0;
  int64_t sum = 0;  // Of the rows' hashes, modulo 2^63.

  bool operator==(const Checksum&) const = default;
};

// What Freshet left in a lake view's table, which others may change.
struct Ledger {
  SourceState files;                  // The snapshot. Its manifests are saved as a source's are.
  std::map<Row, Checksum> checksums;  // Of each partition that has rows.
};

}  // namespace freshet::view
