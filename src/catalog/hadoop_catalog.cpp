#include "catalog/hadoop_catalog.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "iceberg/open_table.h"
#include "storage/files.h"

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

}  // namespace

HadoopCatalog::HadoopCatalog(std::string name, std::string warehouse)
    : name_(std::move(name)), warehouse_(std::move(warehouse)), cache_(name_) {}

std::vector<std::string> HadoopCatalog::ListDatabases() {
  if (!storage::IsFolder(warehouse_)) {
    Fail(ErrorKind::kMissingFile, "The warehouse of the catalog '{}' is not a folder: {}", name_,
         warehouse_);
  }
  std::vector<std::string> databases;
  AddNamespaces(warehouse_, "", 1, databases);
  std::ranges::sort(databases);
  databases.erase(std::ranges::unique(databases).begin(), databases.end());
  return databases;
}

std::string HadoopCatalog::DatabaseFolder(const std::string& database) {
  if (IsPlainName(database)) {
    std::string nested = database;
    std::ranges::replace(nested, '.', '/');
    // A folder's own name may have a dot too, as in "sales.db".
    for (const std::string& path : {database, nested}) {
      std::string folder = storage::Child(warehouse_, path);
      if (storage::IsFolder(folder)) return folder;
    }
  }
  FailUnknownDatabase(name_, database, ListDatabases());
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
  FailUnknownTable(name_, database, name, ListTables(database));
}

TablePtr HadoopCatalog::LoadTable(const std::string& database, const std::string& name) {
  return cache_.Load(database, name, [&] { return MetadataLocation(database, name); });
}

}  // namespace freshet::catalog
