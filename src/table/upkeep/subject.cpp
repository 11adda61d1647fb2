#include "table/upkeep/subject.h"

#include "scan/stamps.h"
#include "table/client/expiry_grace.h"
#include "table/stream/stream.h"

namespace freshet::table {
namespace {

class OrdinaryTable final : public Subject {
 public:
  OrdinaryTable(Tables& tables, catalog::Table table) : tables_(tables), table_(std::move(table)) {}

  catalog::TablePtr Load() override { return tables_.Reload(table_); }

  Retention RetentionOf(const catalog::Table& table) override {
    return ReadRetention(table.metadata->properties);
  }
  Layout LayoutOf(const catalog::Table& table) override {
    const bool keeps_stamps =
        table.catalog == catalog::kDefaultCatalog && table.metadata->format_version >= 2;
    return keeps_stamps ? Layout{{scan::StampField()}} : Layout();
  }
  std::unordered_set<std::string> OtherFiles(const catalog::Table& table) override {
    if (table.kind != catalog::TableKind::kStream) return FilesInExpiryGrace(*table.metadata);
    return Stream(std::make_shared<catalog::Table>(table)).Files();
  }

  std::optional<std::vector<TableLock>> LockFiles(const std::stop_token& stop) override {
    std::optional<TableLock> gate = tables_.LockOutTransactions(table_, stop);
    if (!gate) return std::nullopt;
    std::vector<TableLock> locks;
    locks.push_back(std::move(*gate));
    locks.push_back(tables_.LockRows(table_, stop));
    return locks;
  }

  void Commit(const catalog::TablePtr& base, const Rewrite& rewrite,
              work::Executor& executor) override {
    tables_.Commit({{base, {rewrite}}}, executor);
  }
  void Alter(const Tables::Alteration& alter, const std::stop_token& stop) override {
    tables_.Alter(table_, alter, stop);
  }

 private:
  Tables& tables_;
  const catalog::Table table_;  // A copy, which pins nothing.
};

}  // namespace

std::unique_ptr<Subject> TableSubject(Tables& tables, const catalog::Table& table) {
  return std::make_unique<OrdinaryTable>(tables, table);
}

}  // namespace freshet::table
