#include "catalog/metastore/glue.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "catalog/metastore/description.h"
#include "catalog/metastore/glue_client.h"

namespace freshet::catalog::metastore {
namespace {

using iceberg::Json;

constexpr const char* kSkipsArchive = "iceberg.catalog.glue.skip-archive";

Parameters ParametersOf(const Json& table) {
  Parameters parameters;
  if (const Json* stored = iceberg::FindMember(table, "Parameters")) {
    for (const auto& [key, value] : stored->items()) {
      if (value.is_string()) parameters[key] = value.get<std::string>();
    }
  }
  return parameters;
}

// What a change replaces whole. Glue refuses the other members of a table that it gave.
Json InputOf(const Json& table) {
  Json input = Json::object();
  for (const char* name : {"Name", "Description", "Owner", "Retention", "StorageDescriptor",
                           "PartitionKeys", "TableType", "Parameters"}) {
    if (const Json* member = iceberg::FindMember(table, name)) input[name] = *member;
  }
  return input;
}

// A comment that was written in Glue stays, unless the schema has one.
Json GlueColumns(const iceberg::TableMetadata& table, const Json& descriptor) {
  std::map<std::string, std::string> comments;
  for (const Json& old : iceberg::OptionalArray(descriptor, "Columns")) {
    comments[iceberg::OptionalString(old, "Name")] = iceberg::OptionalString(old, "Comment");
  }
  Json columns = Json::array();
  for (const Column& column : ColumnsOf(table)) {
    const Parameters parameters = {{"iceberg.field.id", std::to_string(column.field_id)},
                                   {"iceberg.field.optional", Format("{}", column.is_optional)},
                                   {"iceberg.field.current", "true"}};
    columns.push_back({{"Name", column.name}, {"Type", column.type}, {"Parameters", parameters}});
    const std::string& comment = column.comment.empty() ? comments[column.name] : column.comment;
    if (!comment.empty()) columns.back()["Comment"] = comment;
  }
  return columns;
}

void Describe(const iceberg::TableMetadata& table, bool with_columns, Json& input) {
  Parameters parameters = ParametersOf(input);
  PointAt(table, parameters);
  input["Parameters"] = parameters;
  Json& descriptor = input["StorageDescriptor"];
  if (!descriptor.is_object()) descriptor = Json::object();
  descriptor["Location"] = table.location;
  if (with_columns) descriptor["Columns"] = GlueColumns(table, descriptor);
}

class Glue final : public Metastore {
 public:
  explicit Glue(const CatalogDefinition& definition)
      : client_(definition), skips_archive_(definition.Flag(kSkipsArchive, true)) {}

  std::vector<std::string> Databases() override {
    return Names("GetDatabases", Json::object(), "DatabaseList", /*only_iceberg=*/false);
  }

  std::optional<std::string> DatabaseFolder(const std::string& database) override {
    const std::optional<Json> answer = client_.Ask("GetDatabase", {{"Name", database}});
    if (!answer) return std::nullopt;
    return iceberg::OptionalString(iceberg::Member(*answer, "Database"), "LocationUri");
  }

  std::vector<std::string> Tables(const std::string& database, bool only_iceberg) override {
    return Names("GetTables", {{"DatabaseName", database}}, "TableList", only_iceberg);
  }

  std::optional<Entry> Find(const std::string& database, const std::string& name) override {
    const std::optional<Json> table = GetTable(database, name);
    if (!table) return std::nullopt;
    return Entry{iceberg::OptionalString(*table, "TableType"), ParametersOf(*table)};
  }

  std::unique_ptr<Lock> LockTable(const std::string& /*database*/, const std::string& /*name*/,
                                  const iceberg::TableMetadata& /*table*/) override {
    return nullptr;
  }

  bool AddDatabase(const std::string& database, const std::string& folder) override {
    Json input = {{"Name", database}};
    if (!folder.empty()) input["LocationUri"] = folder;
    return client_.Change("CreateDatabase", {{"DatabaseInput", input}});
  }

  bool RemoveDatabase(const std::string& database) override {
    return client_.Change("DeleteDatabase", {{"Name", database}});
  }

  bool AddTable(const std::string& database, const std::string& name,
                const iceberg::TableMetadata& table) override {
    Json input = {{"Name", name}, {"TableType", kExternalTable}};
    Describe(table, /*with_columns=*/true, input);
    return client_.Change("CreateTable", {{"DatabaseName", database}, {"TableInput", input}});
  }

  bool Repoint(const std::string& database, const std::string& name,
               const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
               Lock* /*lock*/) override {
    const std::optional<Json> table = GetTable(database, name);
    if (!table || PointerOf(ParametersOf(*table)) != base.file_location) return false;
    const std::string version = iceberg::OptionalString(*table, "VersionId");
    if (version.empty()) {
      Fail(ErrorKind::kUnsupported,
           "Glue gives no VersionId for {}.{}, without which a commit could overwrite another",
           database, name);
    }
    Json input = InputOf(*table);
    Describe(next, next.current_schema_id != base.current_schema_id, input);
    return client_.Change("UpdateTable", {{"DatabaseName", database},
                                          {"TableInput", input},
                                          {"VersionId", version},
                                          {"SkipArchive", skips_archive_}});
  }

  bool RemoveTable(const std::string& database, const std::string& name) override {
    return client_.Change("DeleteTable", {{"DatabaseName", database}, {"Name", name}});
  }

  // Glue cannot rename, so the entry is copied and the old one removed.
  bool RenameTable(const std::string& database, const std::string& name,
                   const std::string& new_database, const std::string& new_name) override {
    const std::optional<Json> table = GetTable(database, name);
    if (!table) return false;
    const std::string pointer = PointerOf(ParametersOf(*table));
    Json input = InputOf(*table);
    input["Name"] = new_name;
    const bool is_copied =
        client_.Change("CreateTable", {{"DatabaseName", new_database}, {"TableInput", input}});
    if (!is_copied && !PointsAt(new_database, new_name, pointer)) return false;
    try {
      // A commit since the copy must not be lost.
      if (PointsAt(database, name, pointer) && RemoveTable(database, name)) return true;
      // An earlier call may have removed it only now, which leaves the copy as the table.
      if (!GetTable(database, name)) return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown && is_copied) {
        RemoveTable(new_database, new_name);
      }
      throw;
    }
    RemoveTable(new_database, new_name);
    return false;
  }

 private:
  std::optional<Json> GetTable(const std::string& database, const std::string& name) const {
    const auto answer = client_.Ask("GetTable", {{"DatabaseName", database}, {"Name", name}});
    if (!answer) return std::nullopt;
    return std::optional<Json>(std::in_place, iceberg::Member(*answer, "Table"));
  }

  bool PointsAt(const std::string& database, const std::string& name, const std::string& file) {
    const std::optional<Entry> entry = Find(database, name);
    return entry && PointerOf(entry->parameters) == file;
  }

  // A page may be empty and still have a successor.
  std::vector<std::string> Names(const std::string& action, Json request, const char* list,
                                 bool only_iceberg) const {
    std::vector<std::string> names;
    std::set<std::string> tokens;
    while (const std::optional<Json> page = client_.Ask(action, request)) {
      for (const Json& item : iceberg::OptionalArray(*page, list)) {
        if (only_iceberg && !IsIcebergTable(ParametersOf(item))) continue;
        names.push_back(iceberg::StringMember(item, "Name"));
      }
      const std::string token = iceberg::OptionalString(*page, "NextToken");
      if (token.empty()) break;
      if (!tokens.insert(token).second) {
        Fail(ErrorKind::kUnavailable, "Glue gave the same page of {} twice", action);
      }
      request["NextToken"] = token;
    }
    return names;
  }

  const GlueClient client_;
  const bool skips_archive_;
};

}  // namespace

std::unique_ptr<Metastore> MakeGlue(const CatalogDefinition& definition) {
  std::vector<std::string> keys = GlueClient::Keys();
  keys.insert(keys.end(), {kWarehouseProperty, kSkipsArchive, "hive.metastore.type"});
  definition.CheckKeys(std::move(keys));
  return std::make_unique<Glue>(definition);
}

}  // namespace freshet::catalog::metastore
