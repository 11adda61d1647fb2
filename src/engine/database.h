#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/value.h"
#include "engine/query.h"
#include "engine/row_source.h"

namespace freshet::engine {

// One file that a COPY wrote.
struct CopiedFile {
  std::string path;
  int64_t rows = 0;
  int64_t bytes = 0;
  // By column name, then by "min", "max", "null_count", "has_nan" and so on, as text.
  std::map<std::string, std::map<std::string, std::string>> statistics;
};

// A private in-memory DuckDB instance that lives within one lease. It has Freshet's own functions
// (see functions/functions.h), loads no extension and stores nothing that lasts.
//
// Every call throws kOutOfMemory if the lease is too small or is revoked, and kCancelled once
// `stop` is requested. One thread at a time may use it.
class Database {
 public:
  // `spill_folder` is for this instance alone. It is made when needed, and its parent must exist.
  Database(const Lease& lease, const std::string& spill_folder, const std::stop_token& stop);
  ~Database();

  // Runs the query's setup, after which its `select` can be used in the calls below. A query with
  // `sources` needs `open`.
  void Prepare(const Query& query, SourceOpener open = nullptr);

  void Execute(const std::string& sql);

  // Hands over each row as it is produced. The row is valid only during the call.
  void Stream(const std::string& sql, const std::function<void(const Row&)>& consume);
  std::vector<Row> Collect(const std::string& sql);

  // Writes the rows of `select` to `path` as Parquet, with further COPY options.
  std::vector<CopiedFile> Copy(const std::string& select, const std::string& path,
                               const std::string& options);

 private:
  class Instance;
  std::unique_ptr<Instance> instance_;
};

}  // namespace freshet::engine
