#pragma once

#include <optional>
#include <span>

#include "iceberg/json.h"
#include "iceberg/metadata.h"

// The REST protocol's updates to a table's metadata. Malformed JSON throws kCorrupt: see
// requests.h.
namespace freshet::iceberg {

// The next version, or nothing if it would be no different.
std::optional<TableMetadata> ApplyUpdates(const TableMetadata& base, std::span<const Json> updates);

// Throws kInvalid unless the schema, spec and sort order of `next` fit each other, and every file
// that `base` may have means the same under them. It is in evolution.cpp.
void CheckEvolution(const TableMetadata& base, const TableMetadata& next);

// Gives the id of the sort order with these fields, which it adds if the table lacks it.
int AddSortOrder(TableMetadata& table, const Json& fields);
int DefaultSortOrder(const TableMetadata& table);
void SetDefaultSortOrder(TableMetadata& table, int id);

// An object of strings. Empty if the member is absent.
Properties TextMembers(const Json& object, const char* name);

}  // namespace freshet::iceberg
