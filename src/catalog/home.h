#pragma once

#include <functional>
#include <stop_token>
#include <string>

namespace freshet::catalog {

// Where the built-in catalog lives, and how it is shared with a standby.
struct Home {
  std::string data_dir;      // Absolute, and locked by this process.
  std::string metadata_uri;  // A libpq URI, or empty for SQLite in DIR/catalog.db.
  std::string warehouse;     // See Warehouse. Empty for DIR/warehouse.

  // The rest is for metadata in PostgreSQL.

  // How long this process may be silent before a standby takes over.
  int takeover_seconds = 10;
  // Called once if another process has the metadata. Opening then waits to take over, until `stop`.
  // Without it, opening throws kConflict as soon as that process shows that it is alive.
  std::function<void()> on_standby;
  std::stop_token stop;
  // Called at most once, in any thread, when this process can never commit again. Must not block.
  std::function<void(const std::string& reason)> on_deposed;
};

}  // namespace freshet::catalog
