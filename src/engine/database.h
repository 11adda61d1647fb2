#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/value.h"
#include "engine/column_view.h"
#include "engine/notes.h"
#include "engine/query.h"
#include "engine/row_source.h"

namespace freshet::engine {

// One file that a COPY wrote.
struct CopiedFile {
  std::string path;
  int64_t rows = 0;
  int64_t bytes = 0;
  std::set<std::string> null_columns;  // Those known to be NULL throughout.
  // The least and greatest values of the columns in which both read as integers.
  std::map<std::string, std::pair<int64_t, int64_t>> bounds;
};

// An in-memory DuckDB instance that is private for the time of one lease, and shows nothing of
// earlier ones. It has Freshet's own functions (see functions/functions.h), loads no extension and
// stores nothing that lasts.
//
// Every call throws kOutOfMemory if the lease is too small or is revoked, and kCancelled once
// `stop` is requested. One thread at a time may use it.
class Database {
 public:
  // `spill_folder` is for this instance alone. It is made when needed, and its parent must exist.
  // The caller keeps `reserved_bytes` of the lease for its own use.
  Database(const Lease& lease, const std::string& spill_folder, const std::stop_token& stop,
           int64_t reserved_bytes = 0);
  ~Database();

  // Runs the query's setup, after which its `select` can be used in the calls below. A query with
  // `sources` or `deletes` needs `readers`. The query must outlive those calls. If the same query
  // `may_recur`, what its setup finds is kept for a while (see recent_masks.h).
  void Prepare(const Query& query, Readers readers = {}, bool may_recur = false);

  // Adds the memory of a Budget::Borrow, until it is revoked or Stream has its first row. If DuckDB
  // cannot then do without, the statement fails with kOutOfMemory, and is_overdrawn() says why.
  // REQUIRES: it is called once, after Prepare.
  void Borrow(Lease loan);
  bool is_overdrawn() const;

  void Execute(const std::string& sql);

  // Hands over each row as it is produced. The row is valid only during the call.
  void Stream(const std::string& sql, const std::function<void(const Row&)>& consume);
  std::vector<Row> Collect(const std::string& sql);

  // Hands over the rows a chunk at a time: in order on this thread, or else in any order on up to
  // as many threads at once as the lease has.
  void Drain(const std::string& select, bool in_order, const ChunkConsumer& consume);

  // What `freshet_note` has been told since the last call.
  Notes TakeNotes();

  // Writes the rows of `select` to `path` as Parquet, with further COPY options.
  std::vector<CopiedFile> Copy(const std::string& select, const std::string& path,
                               const std::string& options);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace freshet::engine
