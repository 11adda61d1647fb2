#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/builtin_catalog.h"

// A lake view is a materialized view whose rows are a table of an external catalog. All else that
// it needs, from its id and definition to a folder for its positions, belongs to its anchor: an
// entry of the built-in catalog, without rows, that is listed in no database.
namespace freshet::catalog {

// The names of a view's state columns start with this.
inline constexpr std::string_view kStatePrefix = "__freshet_";

// Properties of a lake view's table: its anchor's uuid and folder.
inline constexpr const char* kAnchorKey = "freshet.view";
inline constexpr const char* kAnchorFolderKey = "freshet.view-folder";

// The database of the entries for the views in this one. For an external catalog it is
// "catalog.database", which no real database can be called.
std::string EntryDatabase(std::string_view catalog, const std::string& database);

bool IsAnchorDatabase(const std::string& entry_database);

// The inverse of EntryDatabase.
struct Place {
  std::string catalog, database;
};
Place PlaceOf(const std::string& entry_database);

// A version of a lake view, shown as a view of the built-in catalog is stored: it has the anchor's
// id, kind and definition, and its schemas lack the state columns.
struct LakeView : Table {
  TablePtr stored;  // As other engines see it.
  TablePtr anchor;
};

// Null if the table is not that anchor's.
std::shared_ptr<const LakeView> ShowAsView(TablePtr stored, TablePtr anchor);

// The external catalog as statements see it: lake views are shown as such, and cannot be changed.
std::shared_ptr<Catalog> WithLakeViews(std::shared_ptr<Catalog> external, std::string name,
                                       std::shared_ptr<BuiltinCatalog> builtin);

}  // namespace freshet::catalog
