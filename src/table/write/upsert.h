#pragma once

#include <span>

#include "table/definition/rules.h"
#include "table/write/change.h"
#include "table/write/ids.h"
#include "work/executor.h"

// The keyed merge of a table, which compares real keys:
//
//   1. decide   each slice of keys, from narrow columns  ->  the row that stays, the row that goes
//   2. number   the rows that need an AUTO_INCREMENT id
//   3. write    the rows that stay, with what they keep of the stored ones
//   4. delete   the rows that go
namespace freshet::table {

struct MergedUpsert {
  Removal removal;
  Append append;
};

// Rules out the stored files that cannot share a key with one of `added`.
iceberg::Filter KeyFilter(const iceberg::TableMetadata& table, const Rules& rules,
                          std::span<const iceberg::DataFile> added);

// What the upsert comes to on the table's current snapshot. Its staged files are left as they are.
MergedUpsert MergeUpsert(const iceberg::TableMetadata& table, const Upsert& upsert, IdCounters& ids,
                         work::Executor& executor);

}  // namespace freshet::table
