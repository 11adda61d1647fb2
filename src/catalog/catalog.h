#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"

namespace freshet::catalog {

inline constexpr std::string_view kDefaultCatalog = "default_catalog";

// A logical view is only a name and a definition, so no Table has that kind. A stream is stored
// as a table without rows, which only its id loads.
enum class TableKind { kTable, kMaterializedView, kLogicalView, kStream };

// "table", "materialized view", "logical view" or "stream".
const char* TableKindName(TableKind kind);

// One version of a table. A table of the built-in catalog pins that version while it is held.
struct Table {
  std::string catalog, database, name;
  std::string metadata_location;
  std::shared_ptr<const iceberg::TableMetadata> metadata;  // Never null.

  // In the built-in catalog, and for a lake view: see lake_view.h.
  int64_t id = 0;
  std::string definition;
  TableKind kind = TableKind::kTable;
};
using TablePtr = std::shared_ptr<const Table>;

class Listeners;
struct CommitEvent;

// Maps names, which are case-sensitive, to tables. Thread-safe. An unknown name throws
// kUnknownDatabase or kUnknownTable, suggesting the nearest known one.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Both lists are sorted.
  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::vector<std::string> ListTables(const std::string& database) = 0;

  // Gives the latest committed version, never an earlier one from a cache.
  virtual TablePtr LoadTable(const std::string& database, const std::string& name) = 0;

  // Throws kUnsupported, with the reason, if Freshet must not change this table, as when Paimon
  // publishes it. CommitTable checks this too; a writer asks first in order to fail early.
  virtual void CheckWritable(const Table& table) const = 0;

  // Writes `next` and makes it the table's version, durably, if `base` still is the latest. Throws
  // kConflict if it is not, and kOutcomeUnknown if the catalog may or may not have changed. After
  // any other error it has not. No file that `next` names is ever removed.
  //
  // A REST catalog compares only the uuid, the branches, and the ids of schema, spec and order. So
  // there a change of properties alone conflicts with no other, and the result may differ from
  // `next` by what others committed.
  virtual TablePtr CommitTable(const Table& base, iceberg::TableMetadata next,
                               const std::stop_token& stop = {}) = 0;

  // Throws kAlreadyExists.
  virtual void CreateDatabase(const std::string& name) = 0;
  // Throws kUnknownDatabase, or kConflict if it holds tables.
  virtual void DropDatabase(const std::string& name) = 0;

  // The rest are for external catalogs. The built-in one throws kUnsupported: use Transaction.

  // Begins a table, and gives the empty version to write its files against. `wanted` has no
  // snapshot, and no location unless the user chose one. A REST catalog chooses the location and
  // the uuid, may add properties, and numbers the fields afresh: the columns from 1, then what is
  // nested in them, with no id reserved. Follow it with CreateTable or AbandonTable. Throws
  // kUnknownDatabase or kAlreadyExists.
  virtual iceberg::TableMetadata StageTable(const std::string& database, const std::string& name,
                                            iceberg::TableMetadata wanted);
  // Where tables cannot be staged, StageTable has made an empty one, which this drops. Failures are
  // only logged. Call it too if CreateTable fails, unless with kOutcomeUnknown.
  virtual void AbandonTable(const std::string& database, const std::string& name,
                            const iceberg::TableMetadata& staged);
  // `metadata` is what StageTable gave, or a later version, which may have a snapshot. Throws as
  // StageTable does, and kOutcomeUnknown.
  virtual TablePtr CreateTable(const std::string& database, const std::string& name,
                               iceberg::TableMetadata metadata, const std::stop_token& stop = {});
  // The table's files stay, unless `purge`.
  virtual void DropTable(const std::string& database, const std::string& name, bool purge);
  // Throws kAlreadyExists, or kUnsupported in a Hadoop catalog, where the name is the folder.
  virtual void RenameTable(const std::string& database, const std::string& name,
                           const std::string& new_database, const std::string& new_name);

  // The folder that StageTable gives a table, in a catalog that leaves the choice to its clients.
  // It holds no other table's files. Throws as StageTable does.
  virtual std::string NewTableLocation(const std::string& database, const std::string& name);

  // REQUIRES: no other thread uses the catalog yet.
  void ReportTo(std::shared_ptr<Listeners> listeners) { listeners_ = std::move(listeners); }

 protected:
  void Report(const CommitEvent& event) const;

 private:
  std::shared_ptr<Listeners> listeners_;
};

[[noreturn]] void FailUnknownDatabase(std::string_view catalog, std::string_view database,
                                      const std::vector<std::string>& known);
[[noreturn]] void FailUnknownTable(std::string_view catalog, std::string_view database,
                                   std::string_view name, const std::vector<std::string>& known);

}  // namespace freshet::catalog
