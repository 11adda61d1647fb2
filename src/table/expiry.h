#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <vector>

#include "catalog/builtin_catalog.h"
#include "table/retention.h"

namespace freshet::table {

// The snapshots to expire now. They go a few at a time, so that each sweep is worth its cost.
// However short the time between commits, the number kept is bounded.
std::vector<int64_t> ChooseExpired(const iceberg::TableMetadata& table, const Retention& retention,
                                   int64_t now_ms);

// Removes every file in the table's folder that neither its snapshots, nor a version that someone
// holds, nor `also_keep` need. That covers expired files and the leftovers of failed writes alike.
// REQUIRES: nothing is writing to the table.
void SweepFiles(catalog::BuiltinCatalog& catalog, int64_t table_id,
                std::unordered_set<std::string> also_keep, const std::stop_token& stop);

}  // namespace freshet::table
