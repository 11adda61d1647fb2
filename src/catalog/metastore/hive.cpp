#include "catalog/metastore/hive.h"

#include <atomic>
#include <ranges>

#include "base/clock.h"
#include "base/error.h"
#include "catalog/metastore/description.h"
#include "catalog/metastore/hive_client.h"
#include "catalog/metastore/hive_lock.h"
#include "iceberg/table_properties.h"

// The numbers are the field ids of Hive's hive_metastore.thrift.
namespace freshet::catalog::metastore {
namespace {

using thrift::Value;

constexpr const char* kUsesLocks = "iceberg.engine.hive.lock-enabled";
constexpr const char* kLockTimeout = "iceberg.hive.lock-timeout-ms";
constexpr const char* kLockExpiry = "iceberg.hive.lock-expiry-ms";

// Of a Table.
constexpr int kName = 1, kDatabase = 2, kOwner = 3, kCreateTime = 4, kStorage = 7,
              kPartitionKeys = 8, kParameters = 9, kType = 12;
// Of its StorageDescriptor.
constexpr int kColumns = 1, kLocation = 2, kInputFormat = 3, kOutputFormat = 4, kSerde = 7;

std::vector<std::string> Texts(const Value& list) {
  return {std::from_range, std::views::transform(list.items(), &Value::text)};
}

// Without this, a metastore refuses even to describe an insert-only table of Hive's.
Value Capabilities() {
  constexpr int kInsertOnlyTables = 2;
  return Value::Struct({{1, Value::List(Value::Kind::kI32, {Value::I32(kInsertOnlyTables)})}});
}

Value HiveColumns(const iceberg::TableMetadata& table) {
  std::vector<Value> columns;
  for (const Column& column : ColumnsOf(table)) {
    columns.push_back(Value::Struct({{1, column.name}, {2, column.type}}));
    if (!column.comment.empty()) columns.back().Set(3, column.comment);
  }
  return Value::List(Value::Kind::kStruct, std::move(columns));
}

void Describe(const iceberg::TableMetadata& table, bool with_columns, Value& entry) {
  Parameters parameters = entry[kParameters].AsMap();
  PointAt(table, parameters);
  entry.Set(kParameters, Value::Map(parameters));
  Value storage = entry[kStorage];
  storage.Set(kLocation, table.location);
  if (with_columns) storage.Set(kColumns, HiveColumns(table));
  entry.Set(kStorage, std::move(storage));
}

// The metastore would otherwise list the table's folder, for statistics that mean nothing here.
Parameters WithoutStatistics(Parameters context = {}) {
  context["DO_NOT_UPDATE_STATS"] = "true";
  return context;
}

class Hive final : public Metastore {
 public:
  explicit Hive(const CatalogDefinition& definition)
      : client_(definition),
        uses_locks_(definition.Flag(kUsesLocks, true)),
        patience_{std::chrono::milliseconds(PositiveProperty(definition, kLockTimeout, 180'000)),
                  std::chrono::milliseconds(PositiveProperty(definition, kLockExpiry, 150'000))} {}

  std::vector<std::string> Databases() override {
    return Texts(client_.Ask({"get_all_databases"}, Value::Struct()).value());
  }

  std::optional<std::string> DatabaseFolder(const std::string& database) override {
    const auto found = client_.Ask({"get_database", {1}}, Value::Struct({{1, database}}));
    if (!found) return std::nullopt;
    return (*found)[3].text();
  }

  std::vector<std::string> Tables(const std::string& database, bool only_iceberg) override {
    constexpr int kTablesInCall = 100;
    const Value names = client_.Ask({"get_all_tables"}, Value::Struct({{1, database}})).value();
    if (!only_iceberg) return Texts(names);
    std::vector<std::string> tables;
    for (const auto some : std::views::chunk(names.items(), kTablesInCall)) {
      const Value described =
          GetTables(database, Value::List(Value::Kind::kString, {some.begin(), some.end()}));
      for (const Value& entry : described.items()) {
        if (IsIcebergTable(entry[kParameters].AsMap())) tables.push_back(entry[kName].text());
      }
    }
    return tables;
  }

  std::optional<Entry> Find(const std::string& database, const std::string& name) override {
    const std::optional<Value> entry = GetTable(database, name);
    if (!entry) return std::nullopt;
    return Entry{(*entry)[kType].text(), (*entry)[kParameters].AsMap()};
  }

  std::unique_ptr<Lock> LockTable(const std::string& database, const std::string& name,
                                  const iceberg::TableMetadata& table) override {
    if (!iceberg::Flag(table, "engine.hive.lock-enabled", uses_locks_)) return nullptr;
    return std::make_unique<HiveLock>(client_, database, name, patience_);
  }

  bool AddDatabase(const std::string& database, const std::string& folder) override {
    Value entry = Value::Struct({{1, database}, {4, Value::Map({})}});
    if (!folder.empty()) entry.Set(3, folder);
    return client_.Change({"create_database", {1}, {2}}, Value::Struct({{1, entry}})).has_value();
  }

  bool RemoveDatabase(const std::string& database) override {
    const Value no = Value::Bool(false);  // To deleting its files, and its tables.
    return client_
        .Change({"drop_database", {1}, {2}}, Value::Struct({{1, database}, {2, no}, {3, no}}))
        .has_value();
  }

  bool AddTable(const std::string& database, const std::string& name,
                const iceberg::TableMetadata& table) override {
    // Any metastore has these classes, unlike those of Iceberg's storage handler.
    const Value serde = Value::Struct(
        {{2, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"}, {3, Value::Map({})}});
    const Value storage =
        Value::Struct({{kInputFormat, "org.apache.hadoop.mapred.FileInputFormat"},
                       {kOutputFormat, "org.apache.hadoop.mapred.FileOutputFormat"},
                       {kSerde, serde}});
    Value entry =
        Value::Struct({{kName, name},
                       {kDatabase, database},
                       {kOwner, kHiveUser},
                       {kCreateTime, Value::I32(static_cast<int32_t>(NowMillis() / 1000))},
                       {kStorage, storage},
                       {kPartitionKeys, Value::List(Value::Kind::kStruct, {})},
                       {kParameters, Value::Map({{"EXTERNAL", "TRUE"}, {"uuid", table.uuid}})},
                       {kType, kExternalTable}});
    Describe(table, /*with_columns=*/true, entry);
    const Value context = Value::Struct({{1, Value::Map(WithoutStatistics())}});
    return client_
        .Change({"create_table_with_environment_context", {1, 4}, {2}},
                Value::Struct({{1, entry}, {2, context}}))
        .has_value();
  }

  bool Repoint(const std::string& database, const std::string& name,
               const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
               Lock* lock) override {
    std::optional<Value> entry = GetTable(database, name);
    if (!entry || PointerOf((*entry)[kParameters].AsMap()) != base.file_location) return false;
    Describe(next, next.current_schema_id != base.current_schema_id, *entry);
    if (lock != nullptr) lock->Renew();
    Alter(database, name, base.file_location, *entry);
    return true;
  }

  bool RemoveTable(const std::string& database, const std::string& name) override {
    const Value deletes_files = Value::Bool(false);
    return client_
        .Change({"drop_table", {1}}, Value::Struct({{1, database}, {2, name}, {3, deletes_files}}))
        .has_value();
  }

  bool RenameTable(const std::string& database, const std::string& name,
                   const std::string& new_database, const std::string& new_name) override {
    std::optional<Value> entry = GetTable(database, name);
    if (!entry) return false;
    if ((*entry)[kType].text() != kExternalTable) {
      Fail(ErrorKind::kUnsupported,
           "{}.{} is not an external table, so the Hive Metastore would move its files", database,
           name);
    }
    entry->Set(kDatabase, new_database);
    entry->Set(kName, new_name);
    Alter(database, name, PointerOf((*entry)[kParameters].AsMap()), *entry);
    return true;
  }

 private:
  // Hive 2.3 brought the methods that take a request, and 4.0.1 took the older ones away.
  std::optional<Value> AskEither(const HiveClient::Method& newer, const HiveClient::Method& older,
                                 const std::string& database, const Value& tables) {
    try {
      if (!is_old_) {
        const Value request = Value::Struct({{1, database}, {2, tables}, {3, Capabilities()}});
        const std::optional<Value> result = client_.Ask(newer, Value::Struct({{1, request}}));
        return result.transform([](const Value& found) { return found[1]; });
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
    }
    is_old_ = false;  // So that an upgrade costs one failure.
    std::optional<Value> result = client_.Ask(older, Value::Struct({{1, database}, {2, tables}}));
    is_old_ = true;
    return result;
  }

  std::optional<Value> GetTable(const std::string& database, const std::string& name) {
    return AskEither({"get_table_req", {2}}, {"get_table", {2}}, database, name);
  }

  Value GetTables(const std::string& database, const Value& names) {
    return AskEither({"get_table_objects_by_name_req", {3}, {2}},
                     {"get_table_objects_by_name", {3}, {2}}, database, names)
        .value_or(Value());
  }

  // Throws kIo if the metastore finds another pointer than `expected`, which it says only in words.
  void Alter(const std::string& database, const std::string& name, const std::string& expected,
             const Value& entry) {
    const Parameters context = WithoutStatistics(
        {{"expected_parameter_key", kMetadataLocation}, {"expected_parameter_value", expected}});
    try {
      client_.Change({"alter_table_with_environment_context", {}, {1}},
                     Value::Struct({{1, database},
                                    {2, name},
                                    {3, entry},
                                    {4, Value::Struct({{1, Value::Map(context)}})}}));
    } catch (const Error& error) {
      // A metastore retries within itself, so even a refusal may follow its own success.
      if (error.kind() != ErrorKind::kInvalid) throw;
      throw Error(ErrorKind::kIo, error.what());
    }
  }

  HiveClient client_;
  const bool uses_locks_;
  const HiveLock::Patience patience_;
  std::atomic<bool> is_old_ = false;
};

}  // namespace

std::unique_ptr<Metastore> MakeHive(const CatalogDefinition& definition) {
  for (const auto& [key, value] : definition.properties) {
    if (key.contains("kerberos") || key.contains("sasl")) {
      Fail(ErrorKind::kUnsupported,
           "The catalog property '{}' is not supported: Freshet has neither Kerberos nor SASL",
           key);
    }
  }
  std::vector<std::string> keys = HiveClient::Keys();
  keys.insert(keys.end(),
              {kWarehouseProperty, kUsesLocks, kLockTimeout, kLockExpiry, "hive.metastore.type"});
  definition.CheckKeys(std::move(keys));
  return std::make_unique<Hive>(definition);
}

}  // namespace freshet::catalog::metastore
