#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/catalogs.h"
#include "scan/sources.h"
#include "view/definition.h"
#include "view/pins.h"

namespace freshet::view {

// Resolves the names in a materialized view's query. What the query itself names shows the columns
// that it had when the view was made. What a logical view names is read as any query would read it.
class SourceResolver final : public plan::Resolver {
 public:
  using TableSource = std::shared_ptr<const scan::IcebergSource>;

  SourceResolver(catalog::Catalogs& catalogs, const Definition& definition, PinnedTables pins = {})
      : catalogs_(catalogs), definition_(definition), pins_(std::move(pins)) {}

  std::shared_ptr<const plan::Source> Resolve(const std::vector<std::string>& name) override;
  std::shared_ptr<const plan::Source> ResolveInView(const std::vector<std::string>& name) override;

  // Names are resolved one by one, so a commit can fall between two. This reads the built-in tables
  // that are not pinned again, at one instant. If that changed any, it forgets what it has found
  // and gives true.
  bool AlignBuiltinTables();

  // See BoundView.
  struct Found {
    std::vector<TableSource> sources;
    std::vector<SourceBinding> bindings;
    std::map<std::string, std::string> indirect;
  };
  const Found& found() const { return found_; }

  // Whether a failure to bind may pass by itself: a table could not be loaded, or is new and empty,
  // so that its schema may be a placeholder.
  bool MayRecover() const { return is_loading_ || !being_remade_.empty(); }
  // The name of such a new table, or "".
  const std::string& being_remade() const { return being_remade_; }

 private:
  struct Name {
    std::string catalog, database, table;
    std::string full;
  };

  Name Qualify(const std::vector<std::string>& name) const;
  std::shared_ptr<const plan::ViewSource> FindView(const Name& name);
  catalog::TablePtr Load(const Name& name);
  TableSource Note(TableSource source);
  SourceBinding& BindingOf(SourceBinding first);

  catalog::Catalogs& catalogs_;
  const Definition& definition_;
  const PinnedTables pins_;
  // All of these are by full name.
  std::map<std::string, catalog::TablePtr> tables_;
  std::map<std::string, std::shared_ptr<const plan::ViewSource>> views_;
  std::map<std::string, std::shared_ptr<const plan::Source>> named_, in_views_;
  Found found_;
  std::string being_remade_;
  bool is_loading_ = false;  // Stays set if loading a table fails.
};

}  // namespace freshet::view
