#include "catalog/hadoop_catalog.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "catalog/names.h"
#include "iceberg/open_table.h"
#include "storage/files.h"
#include "storage/s3/objects.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

constexpr int kDeepestNamespace = 3;

// Whether the name can only mean a visible entry directly within a folder.
bool IsPlainName(std::string_view name) {
  constexpr size_t kLongestName = 255;
  return !name.empty() && name.size() <= kLongestName && !name.starts_with('.') &&
         !name.contains('/') && !name.contains('\0');
}

// Within a database, a folder with either of these is a table or what is left of one.
bool IsTableFolder(const std::string& folder) {
  return storage::IsFolder(storage::Child(folder, "metadata")) ||
         storage::IsFolder(storage::Child(folder, "data"));
}

void AddNamespaces(const std::string& folder, const std::string& prefix, int depth,
                   std::vector<std::string>& databases) {
  for (const std::string& name : storage::ListNames(folder)) {
    const std::string child = storage::Child(folder, name);
    if (!IsPlainName(name) || !storage::IsFolder(child)) continue;
    if (depth == 1 ? iceberg::FindCurrentMetadata(child).has_value() : IsTableFolder(child)) {
      continue;
    }
    databases.push_back(prefix + name);
    if (depth < kDeepestNamespace) AddNamespaces(child, prefix + name + '.', depth + 1, databases);
  }
}

// The current version goes after all others, so that a failure never brings an older one back, and
// before the data, so that the table is never there without its rows.
void PurgeInPlace(const std::string& folder, const std::string& current) {
  std::vector<std::string> older = storage::ListFiles(storage::Child(folder, "metadata"));
  std::erase_if(older, [&](const std::string& file) {
    return file == current || !iceberg::NumberOfVersion(file);
  });
  storage::RemoveFiles(older);
  storage::Remove(current);
  storage::TryRemoveTree(folder);
}

}  // namespace

std::shared_ptr<Catalog> MakeHadoopCatalog(const CatalogDefinition& definition) {
  for (const auto& [key, value] : definition.properties) {
    if (key == kUriProperty || key.starts_with("iceberg.catalog.jdbc.")) {
      Fail(ErrorKind::kInvalid, "The property '{}' is not for a Hadoop catalog", key);
    }
  }
  definition.CheckKeys({kWarehouseProperty});
  const std::string warehouse = definition.Require(kWarehouseProperty, "file:///lake");
  if (!storage::IsAbsolute(storage::Canonical(warehouse))) {
    Fail(ErrorKind::kInvalid, "{} must be an absolute path, as in file:///lake or s3://bucket/lake",
         kWarehouseProperty);
  }
  return std::make_shared<HadoopCatalog>(definition);
}

HadoopCatalog::HadoopCatalog(const CatalogDefinition& definition)
    : ExternalCatalog(definition), warehouse_(definition.Optional(kWarehouseProperty)) {}

std::vector<std::string> HadoopCatalog::ListDatabases() {
  Reach(warehouse_);
  if (!storage::IsRemote(warehouse_) && !storage::IsFolder(warehouse_)) {
    Fail(ErrorKind::kMissingFile, "The warehouse of the catalog '{}' is not a folder: {}",
         catalog_name(), warehouse_);
  }
  std::vector<std::string> databases;
  AddNamespaces(warehouse_, "", 1, databases);
  std::ranges::sort(databases);
  databases.erase(std::ranges::unique(databases).begin(), databases.end());
  return databases;
}

std::string HadoopCatalog::DatabaseFolder(const std::string& database) {
  Reach(warehouse_);
  if (IsPlainName(database)) {
    std::string nested = database;
    std::ranges::replace(nested, '.', '/');
    // A folder's own name may have a dot too, as in "sales.db".
    for (const std::string& path : {database, nested}) {
      std::string folder = storage::Child(warehouse_, path);
      if (storage::IsFolder(folder)) return folder;
    }
  }
  FailUnknownDatabase(catalog_name(), database, ListDatabases());
}

std::vector<std::string> HadoopCatalog::ListTables(const std::string& database) {
  const std::string folder = DatabaseFolder(database);
  std::vector<std::string> tables = storage::ListNames(folder);
  std::erase_if(tables, [&](const std::string& name) {
    return !IsPlainName(name) || !iceberg::FindCurrentMetadata(storage::Child(folder, name));
  });
  return tables;
}

std::string HadoopCatalog::MetadataLocation(const std::string& database, const std::string& name) {
  const std::string folder = DatabaseFolder(database);
  if (IsPlainName(name)) {
    if (auto file = iceberg::FindCurrentMetadata(storage::Child(folder, name))) return *file;
  }
  FailUnknownTable(catalog_name(), database, name, ListTables(database));
}

void HadoopCatalog::CreateDatabase(const std::string& name) {
  // A dot is how a nested namespace is named, and those are only read.
  CheckNewFolderName("database", name);
  const std::string folder = storage::Child(warehouse_, name);
  Reach(warehouse_);
  if (storage::Exists(folder) || storage::IsFolder(folder)) FailDatabaseExists(name);
  if (storage::IsRemote(folder)) {
    storage::s3::Put(folder + '/', "");  // How Hadoop marks an empty folder.
  } else {
    storage::CreateFolder(folder);
  }
}

void HadoopCatalog::DropDatabase(const std::string& name) {
  const std::vector<std::string> databases = ListDatabases();
  if (!std::ranges::contains(databases, name)) FailUnknownDatabase(catalog_name(), name, databases);
  for (const std::string& table : ListTables(name)) FailDatabaseHolds(name, table);
  const std::string folder = DatabaseFolder(name);
  std::vector<std::string> nested;
  AddNamespaces(folder, name + '.', 2, nested);
  for (const std::string& database : nested) FailDatabaseHolds(name, database);
  // Whatever files it still has are not the catalog's to remove.
  if (storage::IsRemote(folder)) {
    for (const std::string& file : storage::ListFiles(folder)) FailDatabaseHolds(name, file);
    storage::RemoveTree(folder);
    return;
  }
  const std::string aside = SetAside(folder, name);
  if (storage::ListFiles(aside).empty()) storage::TryRemoveTree(aside);
}

std::string HadoopCatalog::NewTableLocation(const std::string& database, const std::string& name) {
  CheckNewFolderName("table", name);
  std::string folder = storage::Child(DatabaseFolder(database), name);
  if (iceberg::FindCurrentMetadata(folder)) FailTableExists(database, name);
  if (!IsTableFolder(folder) && !storage::ListNames(folder).empty()) {
    Fail(ErrorKind::kInvalid, "The table '{}' cannot be created: its folder {} is in other use",
         name, folder);
  }
  return folder;
}

void HadoopCatalog::CheckWritable(const Table& table) const {
  ExternalCatalog::CheckWritable(table);
  if (iceberg::NumberOfVersion(table.metadata_location)) return;
  Fail(ErrorKind::kUnsupported,
       "{}.{}.{} cannot be changed safely: its metadata file is not named v<N>.metadata.json, so "
       "another catalog decides its commits",
       catalog_name(), table.database, table.name);
}

bool HadoopCatalog::Swap(const Table& base, iceberg::TableMetadata& next,
                         const std::stop_token& /*stop*/) {
  const std::string folder = storage::Child(DatabaseFolder(base.database), base.name);
  // A free number is not enough: old files may be removed, and a new table starts again at 1.
  if (iceberg::FindCurrentMetadata(folder) != base.metadata_location ||
      LoadTable(base.database, base.name)->metadata->uuid != base.metadata->uuid) {
    return false;
  }
  const storage::StopScope shield({});
  return iceberg::CommitVersion(folder, *iceberg::NumberOfVersion(base.metadata_location) + 1,
                                next);
}

void HadoopCatalog::Register(const std::string& database, const std::string& name,
                             iceberg::TableMetadata& metadata, const std::stop_token& /*stop*/) {
  const std::string folder = NewTableLocation(database, name);
  if (storage::Child(storage::Canonical(metadata.location), "") !=
      storage::Child(storage::Canonical(folder), "")) {
    Fail(ErrorKind::kUnsupported,
         "A table of a Hadoop catalog cannot have a location of its own: '{}' must lie in {}", name,
         folder);
  }
  const storage::StopScope shield({});
  if (!iceberg::CommitVersion(folder, 1, metadata)) FailTableExists(database, name);
}

void HadoopCatalog::Unregister(const std::string& database, const std::string& name, bool purge) {
  const std::string folder = storage::Child(DatabaseFolder(database), name);
  if (storage::IsRemote(folder)) {
    if (purge) return PurgeInPlace(folder, MetadataLocation(database, name));
    Fail(ErrorKind::kUnsupported,
         "A table of a Hadoop catalog on S3 is its folder, so it cannot go without its files. To "
         "remove both, use DROP TABLE ... FORCE");
  }
  const std::string aside = SetAside(folder, Format("{}.{}", database, name));
  if (purge) storage::TryRemoveTree(aside);
}

void HadoopCatalog::Rename(const std::string&, const std::string&, const std::string&,
                           const std::string&) {
  Fail(ErrorKind::kUnsupported,
       "Renaming a table of a Hadoop catalog is not supported: its name is its folder");
}

std::string HadoopCatalog::SetAside(const std::string& folder, const std::string& name) const {
  std::string aside =
      storage::Child(warehouse_, Format(".dropped/{:.50}-{:016x}", name, RandomBits()));
  storage::Move(folder, aside);
  return aside;
}

}  // namespace freshet::catalog
