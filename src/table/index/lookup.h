#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "table/slices.h"

// Finds stored rows by fingerprint, in time that follows the keys and not the table: see
// key_index.h. The index is only ever a short cut, so each caller must be able to scan instead.
namespace freshet::table {

// The narrow columns of a table's stored rows.
struct StoredState {
  // The scan of a batch of the files.
  std::string Read(scan::Reader& reader, const scan::Batch& batch) const;

  const iceberg::TableMetadata& table;
  // Whole partitions, as ListPartitions gives them. They must outlive what is found in them.
  std::span<const scan::Input> files;
  std::vector<iceberg::Field> fields;  // The first is the fingerprint's `hi`.
  // Turns a SELECT of the fields and `row_id` into the caller's, which has a column `hi`.
  std::function<std::string(const std::string& rows)> rename;
};

// Whether FindInIndex would try, for at most so many keys. It reads nothing.
bool IndexServes(const StoredState& stored, int64_t keys, const work::Executor& executor);

// The live rows that share `hi` with a key, each once, for any number of slices. `select_keys`
// gives a column `hi`, in at most about `keys` rows. Files that the index does not know yet are
// added to it first. Nothing if it does not serve, or turns out damaged or full.
std::optional<SlicedRows> FindInIndex(const StoredState& stored, int64_t keys,
                                      const std::function<std::string(scan::Reader&)>& select_keys,
                                      work::Executor& executor);

}  // namespace freshet::table
