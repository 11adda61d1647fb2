#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"

namespace freshet::catalog::metastore {

using Parameters = iceberg::Properties;

// What a metastore holds under a table's name, which need not be an Iceberg table.
struct Entry {
  std::string type;  // "EXTERNAL_TABLE", "VIRTUAL_VIEW"
  Parameters parameters;
};

// The service behind a catalog in Hive's manner. Thread-safe. All names are in lower case.
//
// A look-up retries what may pass. A change is sent again only if it surely had no effect. It
// throws kOutcomeUnknown if its answer was lost, so that it may yet arrive, and kIo if the service
// is done with it but failed midway. After any other error, nothing has changed.
class Metastore {
 public:
  // Keeps other writers off a table for as long as it lives.
  class Lock {
   public:
    virtual ~Lock() = default;
    // Throws kConflict if it has expired.
    virtual void Renew() = 0;
  };

  virtual ~Metastore() = default;

  virtual std::vector<std::string> Databases() = 0;
  // Nothing if there is no such database, and "" if it has no folder.
  virtual std::optional<std::string> DatabaseFolder(const std::string& database) = 0;
  virtual std::vector<std::string> Tables(const std::string& database, bool only_iceberg) = 0;
  virtual std::optional<Entry> Find(const std::string& database, const std::string& name) = 0;

  // Null if commits to this table need none. Throws kCancelled.
  virtual std::unique_ptr<Lock> LockTable(const std::string& database, const std::string& name,
                                          const iceberg::TableMetadata& table) = 0;

  // Each change gives false if it does not apply: what it adds is there, or what it needs is not.

  // With an empty `folder`, the service chooses.
  virtual bool AddDatabase(const std::string& database, const std::string& folder) = 0;
  virtual bool RemoveDatabase(const std::string& database) = 0;
  virtual bool AddTable(const std::string& database, const std::string& name,
                        const iceberg::TableMetadata& table) = 0;
  // Points the table at the file of `next`, if it still points at that of `base`. Renews `lock`,
  // which LockTable gave, at the last moment.
  virtual bool Repoint(const std::string& database, const std::string& name,
                       const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
                       Lock* lock) = 0;
  // Leaves all files.
  virtual bool RemoveTable(const std::string& database, const std::string& name) = 0;
  // May take two steps, of which a second call does what is left.
  virtual bool RenameTable(const std::string& database, const std::string& name,
                           const std::string& new_database, const std::string& new_name) = 0;
};

}  // namespace freshet::catalog::metastore
