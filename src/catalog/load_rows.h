#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/connection.h"
#include "catalog/load_record.h"

// Load records as rows of the Store. BuiltinCatalog states what each look-up gives.
namespace freshet::catalog {

// Throws kAlreadyExists if the label is another load's.
void WriteLoad(Connection& connection, const LoadRecord& record);

std::optional<LoadRecord> ReadLoad(Connection& connection, const std::string& database,
                                   const std::string& label);
std::optional<LoadRecord> ReadLoad(Connection& connection, int64_t transaction_id);
std::vector<LoadRecord> ReadLoads(Connection& connection, int64_t limit);
std::vector<LoadRecord> ReadUnfinishedLoads(Connection& connection);

std::vector<LoadRecord> DeleteLoadsEndedBefore(Connection& connection, int64_t time, int64_t limit);
void DeleteLoadsOf(Connection& connection, const std::string& database);

}  // namespace freshet::catalog
