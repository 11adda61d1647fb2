#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "table/slices.h"

namespace freshet::table {

// How a spread job brings stored rows to the slices of some keys. If the keys are few, each batch
// of stored rows gets them all, and only the rows that match are exchanged. Otherwise all are.
class StoredLookup {
 public:
  // The files must outlive it, and what Read gives.
  StoredLookup(std::span<const scan::Input> files, int64_t keys, work::Executor& executor);

  // For a spread job.
  int64_t CountSlices() const;

  // At least those of the stored rows that share `hi` with a key. `keys` gives rows with the `hi`
  // of each, and is called only if they are few and the job is spread.
  SlicedRows Read(const BatchSelect& select, int64_t slices,
                  const std::function<Exchange()>& keys) const;

 private:
  const std::span<const scan::Input> files_;
  const int64_t keys_;
  work::Executor& executor_;
  const bool sends_keys_;
};

}  // namespace freshet::table
