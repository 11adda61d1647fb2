#include "catalog/lake_view.h"

#include <utility>

#include "base/error.h"
#include "catalog/names.h"
#include "iceberg/table_properties.h"

namespace freshet::catalog {
namespace {

class ViewShowingCatalog final : public Catalog {
 public:
  ViewShowingCatalog(std::shared_ptr<Catalog> external, std::string name,
                     std::shared_ptr<BuiltinCatalog> builtin)
      : external_(std::move(external)), name_(std::move(name)), builtin_(std::move(builtin)) {}

  TablePtr LoadTable(const std::string& database, const std::string& name) override {
    // Pinned first, the anchor keeps the positions of a version that is committed meanwhile too.
    TablePtr anchor = FindAnchor(database, name);
    TablePtr table = external_->LoadTable(database, name);
    const TablePtr view = anchor ? ShowAsView(table, std::move(anchor)) : nullptr;
    return view ? view : table;
  }

  void CheckWritable(const Table& table) const override {
    RefuseView(table, "Only a refresh changes it");
    external_->CheckWritable(table);
  }

  TablePtr CommitTable(const Table& base, iceberg::TableMetadata next,
                       const std::stop_token& stop) override {
    RefuseView(base, "Only a refresh changes it");
    return external_->CommitTable(base, std::move(next), stop);
  }

  void DropTable(const std::string& database, const std::string& name, bool purge) override {
    if (FindAnchor(database, name))
      RefuseView(*LoadTable(database, name), "Use DROP MATERIALIZED VIEW");
    external_->DropTable(database, name, purge);
  }

  void RenameTable(const std::string& database, const std::string& name,
                   const std::string& new_database, const std::string& new_name) override {
    if (FindAnchor(database, name))
      RefuseView(*LoadTable(database, name), "Use ALTER MATERIALIZED VIEW");
    external_->RenameTable(database, name, new_database, new_name);
  }

  std::vector<std::string> ListDatabases() override { return external_->ListDatabases(); }
  std::vector<std::string> ListTables(const std::string& database) override {
    return external_->ListTables(database);
  }
  void CreateDatabase(const std::string& name) override { external_->CreateDatabase(name); }
  void DropDatabase(const std::string& name) override { external_->DropDatabase(name); }
  iceberg::TableMetadata StageTable(const std::string& database, const std::string& name,
                                    iceberg::TableMetadata wanted) override {
    return external_->StageTable(database, name, std::move(wanted));
  }
  void AbandonTable(const std::string& database, const std::string& name,
                    const iceberg::TableMetadata& staged) override {
    external_->AbandonTable(database, name, staged);
  }
  TablePtr CreateTable(const std::string& database, const std::string& name,
                       iceberg::TableMetadata metadata, const std::stop_token& stop) override {
    return external_->CreateTable(database, name, std::move(metadata), stop);
  }
  std::string NewTableLocation(const std::string& database, const std::string& name) override {
    return external_->NewTableLocation(database, name);
  }

 private:
  TablePtr FindAnchor(const std::string& database, const std::string& name) const {
    const std::optional<TableEntry> entry =
        builtin_->FindEntry(EntryDatabase(name_, database), name);
    try {
      return entry ? builtin_->LoadTable(entry->id) : nullptr;
    } catch (const Error& error) {
      if (!IsUnknownName(error)) throw;
      return nullptr;
    }
  }

  void RefuseView(const Table& table, const char* advice) const {
    if (table.kind != TableKind::kMaterializedView) return;
    Fail(ErrorKind::kInvalid, "'{}.{}.{}' is a materialized view, not a table. {}", name_,
         table.database, table.name, advice);
  }

  const std::shared_ptr<Catalog> external_;
  const std::string name_;
  const std::shared_ptr<BuiltinCatalog> builtin_;
};

}  // namespace

std::string EntryDatabase(std::string_view catalog, const std::string& database) {
  return catalog == kDefaultCatalog ? database : Format("{}.{}", catalog, database);
}

bool IsAnchorDatabase(const std::string& entry_database) { return entry_database.contains('.'); }

Place PlaceOf(const std::string& entry_database) {
  const size_t dot = entry_database.find('.');
  if (dot == std::string::npos) return {std::string(kDefaultCatalog), entry_database};
  return {entry_database.substr(0, dot), entry_database.substr(dot + 1)};
}

std::shared_ptr<const LakeView> ShowAsView(TablePtr stored, TablePtr anchor) {
  if (iceberg::Property(*stored->metadata, kAnchorKey) != anchor->metadata->uuid) return nullptr;
  auto metadata = std::make_shared<iceberg::TableMetadata>(*stored->metadata);
  for (iceberg::Schema& schema : metadata->schemas) {
    std::erase_if(schema.fields,
                  [](const iceberg::Field& field) { return field.name.starts_with(kStatePrefix); });
  }
  metadata->properties[kAnchorFolderKey] = anchor->metadata->location;
  Table shown = *stored;
  shown.metadata = std::move(metadata);
  shown.id = anchor->id;
  shown.definition = anchor->definition;
  shown.kind = anchor->kind;
  return std::make_shared<LakeView>(std::move(shown), std::move(stored), std::move(anchor));
}

std::shared_ptr<Catalog> WithLakeViews(std::shared_ptr<Catalog> external, std::string name,
                                       std::shared_ptr<BuiltinCatalog> builtin) {
  return std::make_shared<ViewShowingCatalog>(std::move(external), std::move(name),
                                              std::move(builtin));
}

}  // namespace freshet::catalog
