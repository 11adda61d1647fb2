#pragma once

#include <functional>
#include <string>

#include "catalog/catalog.h"
#include "catalog/definition.h"
#include "catalog/metadata_cache.h"
#include "storage/s3/access.h"

namespace freshet::catalog {

// What all external catalogs do alike. A subclass keeps the names and swaps the pointers.
class ExternalCatalog : public Catalog {
 public:
  TablePtr LoadTable(const std::string& database, const std::string& name) override;

  void CheckWritable(const Table& table) const override;
  TablePtr CommitTable(const Table& base, iceberg::TableMetadata next,
                       const std::stop_token& stop = {}) final;
  iceberg::TableMetadata StageTable(const std::string& database, const std::string& name,
                                    iceberg::TableMetadata wanted) override;
  TablePtr CreateTable(const std::string& database, const std::string& name,
                       iceberg::TableMetadata metadata, const std::stop_token& stop = {}) final;
  void DropTable(const std::string& database, const std::string& name, bool purge) final;
  void RenameTable(const std::string& database, const std::string& name,
                   const std::string& new_database, const std::string& new_name) final;

 protected:
  // What became of a change whose answer was lost.
  enum class Fate {
    kTaken,
    kNotYet,  // It may still be on its way. Sending it again is safe.
    kLost,    // It can never take effect.
  };

  explicit ExternalCatalog(const CatalogDefinition& definition);

  virtual std::string MetadataLocation(const std::string& database, const std::string& name) = 0;

  // Both write the metadata file and set `file_location`. False if `base` is not the latest.
  virtual bool Swap(const Table& base, iceberg::TableMetadata& next,
                    const std::stop_token& stop) = 0;
  virtual void Register(const std::string& database, const std::string& name,
                        iceberg::TableMetadata& metadata, const std::stop_token& stop) = 0;

  virtual void Unregister(const std::string& database, const std::string& name, bool purge) = 0;
  virtual void Rename(const std::string& database, const std::string& name,
                      const std::string& new_database, const std::string& new_name) = 0;

  // Lets the process reach a place on S3 with this catalog's aws.s3.* properties. LoadTable and the
  // next two see to that for the places that they use.
  void Reach(std::string_view location);

  // The folder under the warehouse for a database without one of its own. Throws kInvalid.
  std::string DefaultFolder(const std::string& subfolder) const;
  // A folder for a new table in `folder`, or if that is empty in the database's default folder.
  std::string PlaceTable(const std::string& folder, const std::string& database,
                         const std::string& name);

  // Throws kInvalid if a location that the user chose for a new table holds files.
  static void RequireEmptyFolder(const std::string& location);

  // Writes the metadata file, and removes it again if `point_at_it` surely has not taken effect.
  bool Publish(iceberg::TableMetadata& metadata, const std::function<bool()>& point_at_it);

  // Finds the fate of pointing the table at `metadata_file`, from `base_location` or, if that is
  // empty, as a new table. Throws if the catalog cannot be asked, or no longer tells.
  Fate Settle(const std::string& database, const std::string& name,
              const std::string& metadata_file, const std::string& base_location);

  [[noreturn]] void FailTableExists(const std::string& database, const std::string& name) const;
  [[noreturn]] void FailDatabaseExists(const std::string& database) const;
  [[noreturn]] void FailDatabaseHolds(const std::string& database, const std::string& name) const;

  const std::string& catalog_name() const { return name_; }

 private:
  TablePtr Committed(const std::string& database, const std::string& name,
                     iceberg::TableMetadata metadata, bool is_new);
  // Loads a table whose name is about to go. Null if it is damaged and not `is_needed`.
  TablePtr LoadForRemoval(const std::string& database, const std::string& name, bool is_needed);

  void ReachTable(const iceberg::TableMetadata& metadata);

  const std::string name_;
  const std::string warehouse_;
  const storage::s3::Access access_;
  const bool mentions_s3_;
  storage::s3::Grants grants_;
  MetadataCache cache_;
};

}  // namespace freshet::catalog
