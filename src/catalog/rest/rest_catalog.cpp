#include "catalog/rest/rest_catalog.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/strings.h"
#include "catalog/external_catalog.h"
#include "catalog/names.h"
#include "catalog/rest/difference.h"
#include "catalog/rest/loader.h"
#include "catalog/rest/requests.h"
#include "iceberg/purge.h"
#include "iceberg/table_properties.h"
#include "storage/files.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace rest {
namespace {

using iceberg::TableMetadata;

// Tells whose table it is, after a lost answer from a catalog that cannot stage.
constexpr const char* kCreationProperty = "freshet.creation-id";

// S3 Tables accepts these, but from then on fails to expire the table's snapshots.
void CheckSuitsS3Tables(const TableMetadata& base, const TableMetadata& next) {
  const auto refuse = [](std::string_view what, const std::string& name) {
    Fail(ErrorKind::kUnsupported,
         "The {} '{}' is not supported in S3 Tables, which would stop expiring the table's "
         "snapshots",
         what, name);
  };
  for (const char* key :
       {"history.expire.max-snapshot-age-ms", "history.expire.min-snapshots-to-keep"}) {
    if (next.properties.contains(key) && !base.properties.contains(key)) refuse("property", key);
  }
  for (const auto& [name, ref] : next.refs) {
    if (name != "main" && !base.refs.contains(name)) refuse(ref.is_tag ? "tag" : "branch", name);
  }
}

// The protocol has no way to ask for this but to try.
bool RefusesStaging(const Response& response) {
  const bool is_refusal = response.status == 400 || response.status == 406 ||
                          response.status == 422 || response.status == 501;
  const std::string text = is_refusal ? ToLower(ParseRefusal(response).text) : "";
  return text.contains("stag") && (text.contains("support") || text.contains("implement"));
}

class RestCatalog final : public ExternalCatalog {
 public:
  RestCatalog(const CatalogDefinition& definition, Options options)
      : ExternalCatalog(definition),
        connection_(std::make_shared<Connection>(std::move(options))),
        loader_(definition, connection_) {}

  std::vector<std::string> ListDatabases() override { return namespaces_.List(); }

  std::vector<std::string> ListTables(const std::string& database) override {
    return namespaces_.ListTables(database);
  }

  TablePtr LoadTable(const std::string& database, const std::string& name) override {
    return loader_.Load(database, name);
  }

  void CreateDatabase(const std::string& name) override {
    if (!namespaces_.Create(name)) FailDatabaseExists(name);
  }

  void DropDatabase(const std::string& name) override {
    // Some catalogs would drop the tables too.
    for (const std::string& table : namespaces_.ListTables(name)) FailDatabaseHolds(name, table);
    namespaces_.Drop(name);
  }

  TableMetadata StageTable(const std::string& database, const std::string& name,
                           TableMetadata wanted) override {
    CheckNewFolderName("table", name);
    if (service() == Service::kS3Tables) {
      CheckSuitsS3Tables({}, wanted);
      if (!wanted.location.empty()) {
        Fail(ErrorKind::kUnsupported, "S3 Tables chooses a table's location itself");
      }
    }
    const bool is_chosen = !wanted.location.empty();
    if (service() == Service::kGlue) {
      wanted = ExternalCatalog::StageTable(database, name, std::move(wanted));
    }
    if (service() == Service::kStandard) {
      const Call call =
          loader_.CreateCall(database, name, CreateRequest(name, wanted, /*is_staged=*/true));
      const Response response = connection_->Ask(call);
      if (response.IsSuccess()) {
        TableMetadata staged = loader_.Created(database, name, response, /*is_staged=*/true);
        if (is_chosen) RequireEmptyFolder(staged.location);
        return staged;
      }
      if (!RefusesStaging(response)) FailCreation(database, name, call, response);
    }
    TableMetadata empty = CreateEmpty(database, name, std::move(wanted));
    const std::scoped_lock lock(mutex_);
    unstaged_[empty.uuid] = empty;
    return empty;
  }

  void AbandonTable(const std::string& database, const std::string& name,
                    const TableMetadata& staged) override {
    const std::optional<TableMetadata> empty = Unstaged(staged.uuid);
    if (!empty) return;
    ForgetUnstaged(staged.uuid);
    const storage::StopScope shield({});
    try {
      // Another writer may have begun to use it.
      const TablePtr table = loader_.Find(database, name);
      if (table && table->metadata_location == empty->file_location) {
        Unregister(database, name, /*purge=*/service() == Service::kS3Tables);
      }
    } catch (const Error& error) {
      Log(LogLevel::kWarning, Format("The empty table {}.{}.{} stays after its creation failed: {}",
                                     catalog_name(), database, name, error.what()));
    }
  }

 private:
  Service service() const { return connection_->options().service; }

  std::string MetadataLocation(const std::string& database, const std::string& name) override {
    return loader_.Load(database, name)->metadata_location;
  }

  bool Swap(const Table& base, TableMetadata& next, const std::stop_token& stop) override {
    const storage::StopScope scope(stop);
    if (service() == Service::kS3Tables) CheckSuitsS3Tables(*base.metadata, next);
    const Call call =
        loader_.CommitCall(base.database, base.name, CommitRequest(*base.metadata, next));
    return Commit(call, next, [&](TablePtr& latest) {
      latest = loader_.Load(base.database, base.name);
      return EffectOn(*latest->metadata, *base.metadata, next);
    });
  }

  // Replaces `table` with the catalog's version of it. False if the commit can never be made.
  bool Commit(const Call& call, TableMetadata& table,
              const std::function<Effect(TablePtr& latest)>& look) {
    TablePtr latest;
    const Outcome outcome = connection_->Change(call, [&] { return look(latest); });
    if (outcome.effect == Effect::kPossible) connection_->FailRefused(call, outcome.response);
    if (outcome.effect == Effect::kImpossible) return false;
    if (!outcome.response.IsSuccess()) {
      table = *latest->metadata;
      return true;
    }
    try {
      table = MetadataOf(ParseTable(outcome.response.body));
    } catch (const std::exception& error) {
      // Any other error would have the caller remove files that the table now needs.
      Fail(ErrorKind::kOutcomeUnknown, "The catalog '{}' seems to have agreed to {}. {}",
           catalog_name(), call.action, error.what());
    }
    return true;
  }

  void Register(const std::string& database, const std::string& name, TableMetadata& metadata,
                const std::stop_token& stop) override {
    const std::string uuid = metadata.uuid;
    if (const std::optional<TableMetadata> empty = Unstaged(uuid)) {
      const Table base{catalog_name(), database, name, empty->file_location,
                       std::make_shared<const TableMetadata>(*empty)};
      if (metadata != *empty && !Swap(base, metadata, stop)) {
        Fail(ErrorKind::kConflict, "Another writer changed the new table '{}.{}.{}' first",
             catalog_name(), database, name);
      }
      ForgetUnstaged(uuid);
      return;
    }
    const storage::StopScope scope(stop);
    Call call = loader_.CommitCall(database, name, FirstCommitRequest(metadata));
    call.table_token.clear();  // It would be that of an earlier table of this name.
    const auto look = [&](TablePtr& latest) {
      latest = loader_.Find(database, name);
      if (!latest) return Effect::kPossible;
      const auto& first = metadata.current_snapshot_id;
      const bool is_ours = EqualsIgnoreCase(latest->metadata->uuid, uuid) ||
                           (first && latest->metadata->FindSnapshot(*first) != nullptr);
      return is_ours ? Effect::kMade : Effect::kImpossible;
    };
    if (!Commit(call, metadata, look)) FailTableExists(database, name);
  }

  void Unregister(const std::string& database, const std::string& name, bool purge) override {
    if (service() == Service::kS3Tables && !purge) {
      Fail(ErrorKind::kUnsupported,
           "S3 Tables cannot drop a table and keep its files. To remove both, add FORCE");
    }
    const TablePtr table = FindEvenIfDamaged(database, name);
    const bool purges_here = purge && service() == Service::kGlue;  // Glue refuses to.
    const Call call{.action = Format("drop the table '{}.{}'", database, name),
                    .method = "DELETE",
                    .path = Format("{}?purgeRequested={}", namespaces_.TablePath(database, name),
                                   purge && !purges_here)};
    const Outcome outcome = connection_->Change(
        call, [&] { return IsAt(table, database, name) ? Effect::kPossible : Effect::kAlike; });
    if (outcome.effect == Effect::kPossible) connection_->FailRefused(call, outcome.response);
    if (outcome.effect == Effect::kImpossible) FailUnknownTable(catalog_name(), database, name, {});
    if (purges_here && table) iceberg::Purge(table->metadata_location);
  }

  void Rename(const std::string& database, const std::string& name, const std::string& new_database,
              const std::string& new_name) override {
    const TablePtr table = FindEvenIfDamaged(database, name);
    const Call call{.action = Format("rename the table '{}.{}'", database, name),
                    .method = "POST",
                    .path = "tables/rename",
                    .body = RenameRequest(namespaces_.Levels(database), name,
                                          namespaces_.Levels(new_database), new_name)};
    const Outcome outcome = connection_->Change(call, [&] {
      // The old name is looked at first, in case the request arrives between the two looks.
      const bool is_unmoved = IsAt(table, database, name);
      if (!IsAt(nullptr, new_database, new_name)) {
        return is_unmoved ? Effect::kPossible : Effect::kHidden;
      }
      const bool has_moved = table ? IsAt(table, new_database, new_name) : !is_unmoved;
      return has_moved ? Effect::kAlike : Effect::kImpossible;
    });
    if (outcome.effect == Effect::kMade) return;
    if (IsAt(nullptr, new_database, new_name)) FailTableExists(new_database, new_name);
    connection_->FailRefused(call, outcome.response);
  }

  // Null if the catalog lists it but cannot load it.
  TablePtr FindEvenIfDamaged(const std::string& database, const std::string& name) {
    try {
      return loader_.Load(database, name);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
      return nullptr;
    }
  }

  // Whether `table`, or any table if that is null, has this name now.
  bool IsAt(const TablePtr& table, const std::string& database, const std::string& name) {
    if (!table) return std::ranges::contains(namespaces_.ListTables(database), name);
    const TablePtr found = loader_.Find(database, name);
    return found && found->metadata->uuid == table->metadata->uuid;
  }

  // Only Glue's endpoint leaves the choice to its clients.
  std::string NewTableLocation(const std::string& database, const std::string& name) override {
    Ensure(service() == Service::kGlue, "a REST catalog places its own tables");
    const std::string folder = ValueOf(namespaces_.PropertiesOf(database), "location");
    if (folder.empty()) {
      Fail(ErrorKind::kInvalid,
           "The database '{}.{}' has no location, so a new table needs the property 'location'",
           catalog_name(), database);
    }
    return storage::Child(folder, Format("{}-{:016x}", name, RandomBits()));
  }

  TableMetadata CreateEmpty(const std::string& database, const std::string& name,
                            TableMetadata wanted) {
    const std::string mark = wanted.properties[kCreationProperty] = RandomUuid();
    const Call call =
        loader_.CreateCall(database, name, CreateRequest(name, wanted, /*is_staged=*/false));
    TablePtr found;
    const Outcome outcome = connection_->Change(call, [&] {
      found = loader_.Find(database, name);
      if (!found) return Effect::kPossible;
      return iceberg::Property(*found->metadata, kCreationProperty) == mark ? Effect::kMade
                                                                            : Effect::kImpossible;
    });
    if (outcome.effect == Effect::kImpossible) FailTableExists(database, name);
    if (outcome.effect == Effect::kPossible) FailCreation(database, name, call, outcome.response);
    if (!outcome.response.IsSuccess()) return *found->metadata;
    return loader_.Created(database, name, outcome.response, /*is_staged=*/false);
  }

  [[noreturn]] void FailCreation(const std::string& database, const std::string& name,
                                 const Call& call, const Response& response) {
    if (response.status == 409) FailTableExists(database, name);
    if (IsNotFound(response)) namespaces_.FailMissingDatabase(database);
    connection_->FailRefused(call, response);
  }

  std::optional<TableMetadata> Unstaged(const std::string& uuid) {
    const std::scoped_lock lock(mutex_);
    const auto found = unstaged_.find(uuid);
    return found == unstaged_.end() ? std::nullopt : std::optional(found->second);
  }

  void ForgetUnstaged(const std::string& uuid) {
    const std::scoped_lock lock(mutex_);
    unstaged_.erase(uuid);
  }

  const std::shared_ptr<Connection> connection_;
  Namespaces namespaces_{*connection_};
  Loader loader_;
  std::mutex mutex_;
  // The empty tables that StageTable had to create outright and that await CreateTable, by uuid.
  std::map<std::string, TableMetadata> unstaged_;
};

}  // namespace
}  // namespace rest

std::shared_ptr<Catalog> MakeRestCatalog(const CatalogDefinition& definition) {
  return std::make_shared<rest::RestCatalog>(definition, rest::ReadOptions(definition));
}

}  // namespace freshet::catalog
