#include "statements/catalog_statements.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "statements/describe.h"
#include "statements/view_statements.h"

namespace freshet::statements {
namespace {

// For IF EXISTS and IF NOT EXISTS. Trying, rather than looking first, leaves no room for a race.
template <typename Action>
void Tolerate(bool is_tolerated, ErrorKind kind, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (!is_tolerated || error.kind() != kind) throw;
  }
}

// The name of a database to create or drop.
std::string NativeDatabase(const sql::Name& name, const Context& context) {
  const DatabaseName qualified = context.QualifyDatabase(name.parts);
  context.service.catalogs().Get(qualified.catalog);
  if (qualified.catalog != catalog::kDefaultCatalog) {
    Fail(ErrorKind::kUnsupported,
         "The external catalog '{}' is read-only. Freshet's own databases are in {}",
         qualified.catalog, catalog::kDefaultCatalog);
  }
  return qualified.database;
}

void CheckDatabaseProperties(const sql::Properties& properties) {
  const std::vector<std::string> inert = {"replication_num", "storage_volume"};
  for (const sql::Property& property : properties) {
    if (std::ranges::contains(inert, property.key)) continue;
    Fail(ErrorKind::kInvalid, "Unknown database property '{}'.{}", property.key,
         DidYouMean(property.key, inert));
  }
}

}  // namespace

void Handle(Context& context, const sql::CreateCatalog& statement) {
  catalog::CatalogDefinition definition{statement.name, statement.comment};
  for (const sql::Property& property : statement.properties) {
    definition.properties[property.key] = property.value;
  }
  Tolerate(statement.if_not_exists, ErrorKind::kAlreadyExists,
           [&] { context.service.catalogs().Create(definition); });
}

void Handle(Context& context, const sql::DropCatalog& statement) {
  Tolerate(statement.if_exists, ErrorKind::kUnknownDatabase,
           [&] { context.service.catalogs().Drop(statement.name); });
  if (context.session.catalog() == statement.name) {
    context.session.Use(std::string(catalog::kDefaultCatalog), "");
  }
}

void Handle(Context& context, const sql::SetCatalog& statement) {
  context.session.Use(statement.name, "");
}

void Handle(Context& context, const sql::Use& statement) {
  const DatabaseName name = context.QualifyDatabase(statement.database.parts);
  context.session.Use(name.catalog, name.database);
}

void Handle(Context& context, const sql::CreateDatabase& statement) {
  const std::string name = NativeDatabase(statement.name, context);
  CheckDatabaseProperties(statement.properties);
  Tolerate(statement.if_not_exists, ErrorKind::kAlreadyExists, [&] {
    if (IsInformationSchema(name)) {
      Fail(ErrorKind::kAlreadyExists, "Database '{}' already exists", kInformationSchema);
    }
    context.service.catalogs().builtin().CreateDatabase(name);
  });
}

void Handle(Context& context, const sql::DropDatabase& statement) {
  const std::string name = NativeDatabase(statement.name, context);
  if (IsInformationSchema(name)) Fail(ErrorKind::kInvalid, "{} cannot be dropped", name);
  for (const view::View& view : context.service.views().List()) {
    if (view.database != name) continue;
    // Another connection may be dropping the view, or the whole database, too.
    try {
      DropView(context.service, view);
    } catch (const Error& error) {
      if (!catalog::IsUnknownName(error)) throw;
    }
  }
  Tolerate(statement.if_exists, ErrorKind::kUnknownDatabase,
           [&] { context.service.catalogs().builtin().DropDatabase(name); });

  Session& session = context.session;
  if (session.catalog() == catalog::kDefaultCatalog && session.database() == name) {
    session.Use(session.catalog(), "");
  }
}

// Every statement asks the catalog for a table's latest version, so there is nothing to refresh.
void Handle(Context& context, const sql::RefreshExternalTable& statement) {
  const FullName name = context.QualifyTable(statement.name.parts);
  context.service.catalogs().Get(name.catalog)->LoadTable(name.database, name.name);
}

}  // namespace freshet::statements
