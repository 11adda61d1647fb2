#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "catalog/store.h"

// What the two kinds of Store share.
namespace freshet::catalog {

inline constexpr int64_t kStoreFormatVersion = 1;

enum class Dialect { kSqlite, kPostgres };

void CreateStoreTables(Connection& connection, Dialect dialect);

// Throws kUnsupported if it is newer than this program's.
void CheckFormatVersion(const Connection& connection, int64_t version);

// Throws kInvalid if there are tables, and they lie elsewhere.
void CheckWarehouse(Connection& connection, const std::string& warehouse);

// Fences the last writer out, and gives the new one's epoch. REQUIRES: a transaction is open.
int64_t BeginEpoch(Connection& connection, const std::string& warehouse);

std::unique_ptr<Store> OpenSqliteStore(const std::string& path, const std::string& warehouse);
std::unique_ptr<Store> OpenPostgresStore(const Home& home, const std::string& warehouse);

}  // namespace freshet::catalog
