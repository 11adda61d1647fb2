#include "catalog/external_catalog.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/stop.h"
#include "catalog/commit_fault.h"
#include "catalog/listeners.h"
#include "catalog/names.h"
#include "iceberg/history.h"
#include "iceberg/table_properties.h"
#include "storage/fence.h"
#include "storage/files.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

// The table's owner may ask that metadata files go as they leave the log.
void RemoveUnloggedFiles(const iceberg::TableMetadata& base, const iceberg::TableMetadata& next) {
  if (!iceberg::Flag(next, "write.metadata.delete-after-commit.enabled", false)) return;
  for (const iceberg::MetadataLogEntry& old : base.metadata_log) {
    if (old.file.contains(".metadata.json") && !std::ranges::contains(next.metadata_log, old)) {
      storage::TryRemove(old.file);
    }
  }
}

bool MentionsS3(const Properties& properties) {
  const auto first = properties.lower_bound("aws.s3.");
  return first != properties.end() && first->first.starts_with("aws.s3.");
}

}  // namespace

ExternalCatalog::ExternalCatalog(const CatalogDefinition& definition)
    : name_(definition.name),
      warehouse_(definition.Optional(kWarehouseProperty)),
      access_(storage::s3::AccessFrom(definition.properties)),
      mentions_s3_(MentionsS3(definition.properties)),
      grants_(Format("the catalog '{}'", name_)),
      cache_(name_) {
  // So a statement that is running when its catalog gets new keys carries on with those.
  for (const char* key : {"aws.s3.access_key", "aws.s3.iam_role_arn"}) {
    if (definition.properties.contains(key)) grants_.Add(storage::s3::kAnywhere, access_);
  }
}

void ExternalCatalog::Reach(std::string_view location) {
  // A table may name files outside its own folders.
  if (mentions_s3_ || storage::IsRemote(location)) grants_.Add(storage::s3::kAnywhere, access_);
  grants_.Add(location, access_);
}

void ExternalCatalog::ReachTable(const iceberg::TableMetadata& metadata) {
  Reach(metadata.location);
  Reach(iceberg::MetadataFolder(metadata));
  Reach(iceberg::DataFolder(metadata));
}

TablePtr ExternalCatalog::LoadTable(const std::string& database, const std::string& name) {
  TablePtr table = cache_.Load(database, name, [&] {
    std::string file = MetadataLocation(database, name);
    Reach(std::string_view(file).substr(0, file.rfind('/')));
    return file;
  });
  ReachTable(*table->metadata);
  return table;
}

std::string ExternalCatalog::DefaultFolder(const std::string& subfolder) const {
  if (warehouse_.empty()) {
    Fail(ErrorKind::kInvalid,
         "The catalog '{}' has nowhere to put a new table: it needs the property '{}'", name_,
         kWarehouseProperty);
  }
  return storage::Child(warehouse_, subfolder);
}

std::string ExternalCatalog::PlaceTable(const std::string& folder, const std::string& database,
                                        const std::string& name) {
  std::string path = database;
  std::ranges::replace(path, '.', '/');
  const std::string parent = folder.empty() ? DefaultFolder(path) : folder;
  if (!storage::IsAbsolute(parent)) {
    Fail(ErrorKind::kInvalid, "A new table's folder must be an absolute path, unlike {}", parent);
  }
  Reach(parent);
  std::string location = storage::Child(parent, name);
  // A table that was renamed or dropped leaves its files under its old name.
  if (!storage::ListFiles(location).empty()) location += Format("-{:016x}", RandomBits());
  return location;
}

void ExternalCatalog::RequireEmptyFolder(const std::string& location) {
  // DROP TABLE ... FORCE and the removal of orphans take a table's folder for its own.
  if (!storage::ListFiles(location).empty()) {
    Fail(ErrorKind::kInvalid, "The location '{}' holds files already", location);
  }
}

iceberg::TableMetadata ExternalCatalog::StageTable(const std::string& database,
                                                   const std::string& name,
                                                   iceberg::TableMetadata wanted) {
  const bool is_chosen = !wanted.location.empty();
  iceberg::TableMetadata staged = Catalog::StageTable(database, name, std::move(wanted));
  ReachTable(staged);
  if (is_chosen) RequireEmptyFolder(staged.location);
  return staged;
}

bool ExternalCatalog::Publish(iceberg::TableMetadata& metadata,
                              const std::function<bool()>& point_at_it) {
  ReachTable(metadata);
  iceberg::WriteMetadata(metadata);
  const auto withdraw = [&] {
    const storage::StopScope shield({});
    storage::TryRemove(metadata.file_location);
  };
  try {
    storage::CheckFence();  // Again, as the write may have taken long.
    if (point_at_it()) return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) withdraw();
    throw;
  }
  withdraw();
  return false;
}

ExternalCatalog::Fate ExternalCatalog::Settle(const std::string& database, const std::string& name,
                                              const std::string& metadata_file,
                                              const std::string& base_location) {
  TablePtr latest;
  try {
    latest = LoadTable(database, name);
  } catch (const Error& error) {
    // A table that was there may have been renamed, with the change.
    if (!base_location.empty() || !IsUnknownName(error)) throw;
    return Fate::kNotYet;
  }
  if (latest->metadata_location == metadata_file) return Fate::kTaken;
  if (latest->metadata_location == base_location) return Fate::kNotYet;
  if (base_location.empty()) {
    const bool is_ours = iceberg::ReadMetadata(metadata_file).uuid == latest->metadata->uuid;
    return is_ours ? Fate::kTaken : Fate::kLost;
  }
  const auto is_logged = [&](const std::string& file) {
    return std::ranges::contains(latest->metadata->metadata_log, file,
                                 &iceberg::MetadataLogEntry::file);
  };
  if (is_logged(metadata_file)) return Fate::kTaken;
  // The log forgets its oldest entries, so an absence counts only while the base is still there.
  if (is_logged(base_location)) return Fate::kLost;
  Fail(ErrorKind::kOutcomeUnknown, "The metadata log of {}.{}.{} does not reach back to it", name_,
       database, name);
}

void ExternalCatalog::CheckWritable(const Table& table) const {
  if (!iceberg::IsPaimon(*table.metadata)) return;
  Fail(
      ErrorKind::kUnsupported,
      "{}.{}.{} is published by Apache Paimon, which would overwrite any change to it. Write to it "
      "through Paimon",
      name_, table.database, table.name);
}

TablePtr ExternalCatalog::CommitTable(const Table& base, iceberg::TableMetadata next,
                                      const std::stop_token& stop) {
  CheckWritable(base);
  LostAnswerPoint("external.before_swap", stop);
  ThrowIfStopped(stop);
  storage::CheckFence();
  if (!Swap(base, next, stop)) {
    Fail(ErrorKind::kConflict, "Table '{}.{}.{}' was changed by another commit", name_,
         base.database, base.name);
  }
  RemoveUnloggedFiles(*base.metadata, next);
  TablePtr table = Committed(base.database, base.name, std::move(next), /*is_new=*/false);
  LostAnswerPoint("external.after_swap", stop);
  return table;
}

TablePtr ExternalCatalog::CreateTable(const std::string& database, const std::string& name,
                                      iceberg::TableMetadata metadata,
                                      const std::stop_token& stop) {
  CheckNewName("table", name);
  ThrowIfStopped(stop);
  storage::CheckFence();
  Register(database, name, metadata, stop);
  return Committed(database, name, std::move(metadata), /*is_new=*/true);
}

void ExternalCatalog::DropTable(const std::string& database, const std::string& name, bool purge) {
  const TablePtr table = LoadForRemoval(database, name, purge);
  if (purge && !iceberg::Flag(*table->metadata, "gc.enabled", true)) {
    Fail(ErrorKind::kInvalid,
         "The files of {}.{}.{} must not be removed, since its property gc.enabled is false", name_,
         database, name);
  }
  storage::CheckFence();
  Unregister(database, name, purge);
  Report(
      {.type = CommitEvent::Type::kDropped, .catalog = name_, .database = database, .name = name});
}

void ExternalCatalog::RenameTable(const std::string& database, const std::string& name,
                                  const std::string& new_database, const std::string& new_name) {
  CheckNewName("table", new_name);
  LoadForRemoval(database, name, /*is_needed=*/false);
  storage::CheckFence();
  Rename(database, name, new_database, new_name);
  Report({.type = CommitEvent::Type::kRenamed,
          .catalog = name_,
          .database = new_database,
          .name = new_name,
          .old_database = database,
          .old_name = name});
}

TablePtr ExternalCatalog::LoadForRemoval(const std::string& database, const std::string& name,
                                         bool is_needed) {
  TablePtr table;
  try {
    table = LoadTable(database, name);
  } catch (const Error& error) {
    const bool is_damaged =
        error.kind() == ErrorKind::kMissingFile || error.kind() == ErrorKind::kCorrupt;
    if (is_needed || !is_damaged) throw;
    return nullptr;
  }
  ExternalCatalog::CheckWritable(*table);
  return table;
}

TablePtr ExternalCatalog::Committed(const std::string& database, const std::string& name,
                                    iceberg::TableMetadata metadata, bool is_new) {
  const auto kept = std::make_shared<const iceberg::TableMetadata>(std::move(metadata));
  auto table = std::make_shared<const Table>(name_, database, name, kept->file_location, kept);
  Report({.type = is_new ? CommitEvent::Type::kCreated : CommitEvent::Type::kNewVersion,
          .catalog = name_,
          .database = database,
          .name = name,
          .table = table});
  return table;
}

void ExternalCatalog::FailTableExists(const std::string& database, const std::string& name) const {
  Fail(ErrorKind::kAlreadyExists, "Table '{}.{}.{}' already exists", name_, database, name);
}

void ExternalCatalog::FailDatabaseExists(const std::string& database) const {
  Fail(ErrorKind::kAlreadyExists, "Database '{}.{}' already exists", name_, database);
}

void ExternalCatalog::FailDatabaseHolds(const std::string& database,
                                        const std::string& name) const {
  Fail(ErrorKind::kConflict, "Database '{}.{}' still holds '{}'", name_, database, name);
}

}  // namespace freshet::catalog
