#pragma once

#include <cstdint>
#include <span>

#include "engine/row_source.h"

namespace freshet::engine {

// An item of Query::sources that SQL asks by key rather than scans, which spares it a join:
//
//   freshet_holds(n, key)          whether source n has the key
//   freshet_field(n, field, key)   a BIGINT that it keeps for the key
//
// `n` and `field` are constants. Both calls may come from several threads at once.
class LookupSource : public RowSource {
 public:
  virtual void Holds(std::span<const int64_t> keys, bool* found) const = 0;
  // Gives 0 for a key that it does not hold.
  virtual void ReadField(size_t field, std::span<const int64_t> keys, int64_t* values) const = 0;

  int64_t rows() const final { return 0; }
  size_t parts() const final { return 0; }
  std::unique_ptr<RowCursor> Open(size_t /*part*/) final { return nullptr; }
};

}  // namespace freshet::engine
