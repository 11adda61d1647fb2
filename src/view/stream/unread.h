#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "scan/commit_order.h"
#include "table/stream/stream.h"

namespace freshet::view {

// All zero if no file has changed but by a compaction.
struct StreamLag {
  int64_t commits = 0;
  int64_t rows = 0;  // From metadata alone, so rows that will cancel count too.
  int64_t seconds = 0;
};

// What lies between a stream's position in one table and that table's current snapshot. Each call
// throws as Stream::FailStale does if a file that it needs is gone.
class Unread {
 public:
  Unread(const table::Stream& stream, const std::string& source, const catalog::Table& table,
         std::stop_token stop);

  std::vector<scan::Input> Changes() const;
  scan::OrderedChanges InOrder() const;
  std::vector<scan::Input> OldRows() const;  // All that the table had at the position.
  StreamLag Lag(int64_t now) const;

 private:
  void Require(std::span<const iceberg::FileChange> changes) const;
  void RequireOldFiles(std::span<const scan::Input> inputs) const;

  const table::Stream& stream_;
  const table::SourcePosition& position_;
  const catalog::Table& table_;
  const iceberg::ManifestSet before_;
  const std::stop_token stop_;
};

}  // namespace freshet::view
