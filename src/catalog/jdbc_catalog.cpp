#include "catalog/jdbc_catalog.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/sqlite.h"

namespace freshet::catalog {
namespace {

// One consistent read of the catalog's file.
class Reader {
 public:
  Reader(const std::string& path, std::string stored_name)
      : sqlite_(path, Sqlite::Access::kReadOnly), stored_name_(std::move(stored_name)) {
    sqlite_.Execute("BEGIN");
    if (!HasColumn("iceberg_tables", "metadata_location")) {
      Fail(ErrorKind::kInvalid, "{} is not an Iceberg catalog: it has no table iceberg_tables",
           path);
    }
    // The older layout has no type, and in the newer one a null type means a table.
    type_ =
        HasColumn("iceberg_tables", "iceberg_type") ? "coalesce(iceberg_type, 'TABLE')" : "'TABLE'";
    namespaces_ = "SELECT catalog_name, table_namespace AS namespace FROM iceberg_tables";
    if (HasColumn("iceberg_namespace_properties", "namespace")) {
      namespaces_ += " UNION SELECT catalog_name, namespace FROM iceberg_namespace_properties";
    }
  }

  std::vector<std::string> Databases() {
    std::vector<std::string> databases =
        Names(Format("SELECT DISTINCT namespace FROM ({}) WHERE catalog_name = ? ORDER BY 1",
                     namespaces_),
              {stored_name_});
    if (databases.empty()) RefuseIfOthersExist();
    return databases;
  }

  std::vector<std::string> Tables(const std::string& database) {
    return Names(Format("SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND "
                        "table_namespace = ? AND {} = 'TABLE' ORDER BY 1",
                        type_),
                 {stored_name_, database});
  }

  // Gives the metadata location and the type.
  Sqlite::Cursor Find(const std::string& database, const std::string& name) {
    return sqlite_.Query(Format("SELECT metadata_location, {} FROM iceberg_tables WHERE "
                                "catalog_name = ? AND table_namespace = ? AND table_name = ?",
                                type_),
                         {stored_name_, database, name});
  }

 private:
  bool HasColumn(std::string_view table, std::string_view column) {
    return sqlite_.QueryInteger("SELECT count(*) FROM pragma_table_info(?) WHERE lower(name) = ?",
                                {table, column}) > 0;
  }

  std::vector<std::string> Names(const std::string& sql, Sqlite::Parameters parameters = {}) {
    std::vector<std::string> names;
    for (auto row = sqlite_.Query(sql, parameters); row.Next();) names.push_back(row.Text(0));
    return names;
  }

  // An empty catalog beside full ones is nearly always a wrong name.
  void RefuseIfOthersExist() {
    const std::vector<std::string> others =
        Names(Format("SELECT DISTINCT catalog_name FROM ({}) ORDER BY 1", namespaces_));
    if (others.empty()) return;
    Fail(ErrorKind::kUnknownDatabase,
         "{} holds no catalog named '{}', only '{}'. Create the catalog under that name, or with "
         "\"iceberg.catalog.jdbc.catalog-name\" = \"{}\"",
         sqlite_.path(), stored_name_, Join(others, "', '"), others.front());
  }

  Sqlite sqlite_;
  const std::string stored_name_;
  std::string type_;
  std::string namespaces_;
};

std::vector<std::string> TablesOf(Reader& reader, const std::string& catalog,
                                  const std::string& database) {
  const std::vector<std::string> databases = reader.Databases();
  if (!std::ranges::contains(databases, database))
    FailUnknownDatabase(catalog, database, databases);
  return reader.Tables(database);
}

}  // namespace

JdbcCatalog::JdbcCatalog(std::string name, std::string path, std::string stored_name)
    : name_(std::move(name)),
      path_(std::move(path)),
      stored_name_(std::move(stored_name)),
      cache_(name_) {}

std::vector<std::string> JdbcCatalog::ListDatabases() {
  return Reader(path_, stored_name_).Databases();
}

std::vector<std::string> JdbcCatalog::ListTables(const std::string& database) {
  Reader reader(path_, stored_name_);
  return TablesOf(reader, name_, database);
}

std::string JdbcCatalog::MetadataLocation(const std::string& database, const std::string& name) {
  Reader reader(path_, stored_name_);
  Sqlite::Cursor row = reader.Find(database, name);
  if (!row.Next()) FailUnknownTable(name_, database, name, TablesOf(reader, name_, database));
  if (row.Text(1) != "TABLE") {
    Fail(ErrorKind::kUnsupported, "{}.{}.{} is an Iceberg view, and only tables can be read", name_,
         database, name);
  }
  if (row.Text(0).empty()) {
    Fail(ErrorKind::kCorrupt, "{} gives no metadata location for {}.{}", path_, database, name);
  }
  return row.Text(0);
}

TablePtr JdbcCatalog::LoadTable(const std::string& database, const std::string& name) {
  return cache_.Load(database, name, [&] { return MetadataLocation(database, name); });
}

}  // namespace freshet::catalog
