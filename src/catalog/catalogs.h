#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/builtin_catalog.h"
#include "catalog/catalog.h"
#include "catalog/definition.h"
#include "catalog/listeners.h"

namespace freshet::catalog {

// Every catalog by name: the built-in one, and the external ones, which outlive a restart.
// Thread-safe. An unknown name throws kUnknownDatabase.
class Catalogs {
 public:
  explicit Catalogs(const Home& home);

  BuiltinCatalog& builtin() { return *builtin_; }

  // The result stays usable even if the catalog is dropped.
  std::shared_ptr<Catalog> Get(const std::string& name);

  // The same, but with lake views as the plain tables that other engines see. See lake_view.h.
  std::shared_ptr<Catalog> GetPlain(const std::string& name);

  // The built-in catalog first, then the others by name.
  std::vector<CatalogDefinition> List();
  CatalogDefinition Definition(const std::string& name);

  // Throws kAlreadyExists, and what MakeCatalog throws.
  void Create(const CatalogDefinition& definition);
  // Sets these properties and keeps the others.
  void Alter(const std::string& name, const Properties& changes);
  void Drop(const std::string& name);

  // Tells `listener` of this process's changes to any catalog, for as long as the result lives.
  Subscription Listen(CommitListener listener) { return listeners_->Add(std::move(listener)); }

 private:
  struct Registered {
    CatalogDefinition definition;
    std::shared_ptr<Catalog> catalog;
  };

  // REQUIRES: `mutex_` is held.
  Registered& Find(const std::string& name);

  const std::shared_ptr<Listeners> listeners_ = std::make_shared<Listeners>();
  const std::shared_ptr<BuiltinCatalog> builtin_;
  std::mutex mutex_;
  std::map<std::string, Registered> catalogs_;
};

}  // namespace freshet::catalog
