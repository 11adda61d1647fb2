#pragma once

#include <memory>
#include <string>
#include <vector>

#include "table/write/tables.h"

namespace freshet::catalog {
struct TableEntry;
}

namespace freshet::table {

// BEGIN ... COMMIT over native tables, with snapshot isolation. Used by one thread at a time.
// Destroying it uncommitted rolls it back and removes its files.
class Transaction {
 public:
  explicit Transaction(Tables& tables);
  ~Transaction();

  // A table or materialized view of the built-in catalog, as all were at the first call, with this
  // transaction's own changes. Throws kUnknownDatabase or kUnknownTable.
  catalog::TablePtr Load(const std::string& database, const std::string& name);

  // The same without its own changes, and for a stream too.
  catalog::TablePtr LoadCommitted(const catalog::TableEntry& entry);

  // Says that a statement reads the table's rows, so that what the transaction writes there may
  // depend on them. Any other kind of table is ignored.
  void MarkRead(const catalog::Table& table);

  // Comes before any change to the table but an Append. Waits for a running compaction, and holds
  // back later ones. Load may then give a later version, though with no other rows than it has
  // shown.
  void Claim(const catalog::Table& table, work::Executor& executor);

  // Takes over one statement's changes to a version that Load gave. If it throws, the transaction
  // is as it was, and the changes are still the caller's.
  void Add(const TableChanges& statement, work::Executor& executor);

  // Appends never conflict, and inserts into a keyed table that was not read merge with what others
  // have committed meanwhile. Otherwise the first to commit a change to a row or key wins, and the
  // later one gets kConflict. Either way the transaction is over.
  void Commit(work::Executor& executor, const CommitRider& rider = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::table
