#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/memory_account.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/text_tables.h"

namespace freshet::engine {

using Connection = Handle<duckdb_connection, duckdb_disconnect>;

// What DuckDB sets for a whole instance, and not for one connection.
struct InstanceSettings {
  int threads = 1;
  int64_t memory_bytes = 0;
  std::string spill_folder;  // Empty if it may not spill.
  bool keeps_join_order = false;
  // Of the threads that it starts, which inherit that of the one that opens it.
  bool has_low_priority = false;
};

// An in-memory DuckDB instance with Freshet's functions. Opening one takes about 10 ms, far more
// than a small query, so a few idle ones are kept, within base/idle_memory.h's allowance.
class Instance {
 public:
  // An idle one if there is any. Its settings are then still those of its last user.
  static std::unique_ptr<Instance> Take(const InstanceSettings& settings);

  // Keeps it for another user, or closes it if its work was not small.
  // REQUIRES: it has no connection, no statement of it failed, and none changed its catalog or a
  // setting that InstanceSettings lacks.
  static void GiveBack(std::unique_ptr<Instance> instance);

  explicit Instance(const InstanceSettings& settings);
  ~Instance();  // Hands freed pages back to the system.

  Connection Connect();

  // The statements that lead to `wanted`, perhaps none. The caller must run them.
  std::string ChangeSettings(const InstanceSettings& wanted);

  // Lowers the memory limit of the statement that is running, from any thread. DuckDB spills what
  // it must, and this is false if it cannot. The next ChangeSettings sets the limit again.
  bool Squeeze(int64_t memory_bytes);

  // Counts its memory as that of this job, until it is given back.
  void WorkFor(const std::string& job);

  const InstanceSettings& settings() const { return settings_; }
  FunctionState& functions() { return *functions_; }
  const MemoryAccount& memory() const { return *memory_; }
  TextTables& tables() { return tables_; }

 private:
  void Open();

  InstanceSettings settings_;
  std::atomic<bool> is_squeezed_ = false;
  int64_t resident_when_taken_ = 0;         // Of the process.
  std::optional<FunctionState> functions_;  // Made anew for each user, at the same address.
  TextTables tables_;
  const std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  Handle<duckdb_database, duckdb_close> database_;
};

}  // namespace freshet::engine
